; gpu: gfx1100
; engines: 22
; wrong: (?m)^\.LBB0_\d+:.*\s+;;#ASMSTART\s+; spare\s+;;#ASMEND\s+(\.LBB|s_or_b32 exec_lo)
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %id
  %all = load volatile <4 x i32>, ptr addrspace(1) %at
  %other = add i32 %id, 1000
  %high = lshr i32 %id, 3
  %key = and i32 %high, 7
  switch i32 %key, label %join [ i32 3, label %spare  i32 5, label %spare  i32 6, label %spare  i32 7, label %spare ]
spare:
  call void asm sideeffect "; spare", ""()
  %y = extractelement <4 x i32> %all, i32 1
  br label %join
join:
  %r = phi i32 [ %other, %entry ], [ %y, %spare ]
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
