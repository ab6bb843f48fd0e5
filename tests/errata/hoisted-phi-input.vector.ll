; gpu: gfx1100
; engines: 22
; wrong: (?m)^\.LBB0_\d+:.*\s+(;;#ASMSTART\s+; spare\s+;;#ASMEND\s+s_or_b32 exec_lo)
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x float>, ptr addrspace(1) %in, i32 %id
  %all = load volatile <4 x float>, ptr addrspace(1) %at
  %is.low = icmp ult i32 %id, 4
  br i1 %is.low, label %spare, label %outer
outer:
  call void asm sideeffect "; outer", ""()
  %x = uitofp i32 %id to float
  %x.squared = fmul float %x, %x
  %first = insertelement <4 x float> zeroinitializer, float %x.squared, i32 1
  %is.middle = icmp ult i32 %id, 12
  br i1 %is.middle, label %join, label %inner
inner:
  call void asm sideeffect "; inner", ""()
  %second = insertelement <4 x float> zeroinitializer, float %x, i32 1
  %is.high = icmp ugt i32 %id, 20
  br i1 %is.high, label %spare, label %join
spare:
  call void asm sideeffect "; spare", ""()
  br label %join
join:
  %r = phi <4 x float> [ %first, %outer ], [ %second, %inner ], [ %all, %spare ]
  %to = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %id
  store <4 x float> %r, ptr addrspace(1) %to
  ret void
}
