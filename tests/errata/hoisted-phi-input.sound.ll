; gpu: gfx1100
; engines:
; wrong: v_(dual_)?mov_b32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x float>, ptr addrspace(1) %in, i32 %id
  %all = load volatile <4 x float>, ptr addrspace(1) %at
  %is.low = icmp ult i32 %id, 4
  br i1 %is.low, label %spare, label %outer
outer:
  call void asm sideeffect "; outer", ""()
  %square = fmul <4 x float> %all, %all
  %is.middle = icmp ult i32 %id, 12
  br i1 %is.middle, label %join, label %inner
inner:
  call void asm sideeffect "; inner", ""()
  br label %join
spare:
  call void asm sideeffect "; spare", ""()
  br label %join
join:
  %r = phi <4 x float> [ %square, %outer ], [ %square, %inner ], [ %all, %spare ]
  %to = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %id
  store <4 x float> %r, ptr addrspace(1) %to
  ret void
}
