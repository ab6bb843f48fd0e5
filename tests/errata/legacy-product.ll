; gpu: gfx1100
; wrong: v_mul_f32
; right: v_mul_dx9_zero_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x) {
  %r = call float @llvm.amdgcn.fmul.legacy(float %x, float -3.0)
  store float %r, ptr addrspace(1) %out
  ret void
}
