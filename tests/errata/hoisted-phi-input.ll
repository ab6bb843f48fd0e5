; gpu: gfx1100
; engines: 22
; wrong: (?m)^\.LBB0_\d+:.*\s+(;;#ASMSTART\s+; spare\s+;;#ASMEND\s+s_or_b32 exec_lo)
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x float>, ptr addrspace(1) %in, i32 %id
  %all = load <4 x float>, ptr addrspace(1) %at
  %is.low = icmp ult i32 %id, 4
  br i1 %is.low, label %spare, label %outer
outer:
  call void asm sideeffect "; outer", ""()
  %x = extractelement <4 x float> %all, i32 0
  %x.squared = fmul float %x, %x
  %is.middle = icmp ult i32 %id, 12
  br i1 %is.middle, label %join, label %inner
inner:
  call void asm sideeffect "; inner", ""()
  %y = extractelement <4 x float> %all, i32 1
  %y.squared = fmul float %y, %y
  %is.high = icmp ugt i32 %id, 20
  br i1 %is.high, label %spare, label %join
spare:
  call void asm sideeffect "; spare", ""()
  %z = extractelement <4 x float> %all, i32 2
  br label %join
join:
  %r = phi float [ %x.squared, %outer ], [ %y.squared, %inner ], [ %z, %spare ]
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
