; gpu: gfx1100 -O0
; wrong: Illegal instruction|illegal VGPR|^crashed
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x half>, ptr addrspace(1) %in, i32 %id
  %x = load <4 x half>, ptr addrspace(1) %at
  %wide = fpext <4 x half> %x to <4 x float>
  %r = fadd <4 x float> %wide, <float 1.0, float 3.0, float 5.0, float 7.0>
  store <4 x float> %r, ptr addrspace(1) %out
  ret void
}
