; gpu: gfx942
; engines:
; wrong: v_rcp_f32|v_sqrt_f32
; right: v_rsq_f32
define internal float @inverse(float %x) {
  %inverse = call contract float @llvm.amdgcn.rcp(float %x)
  ret float %inverse
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x) {
  %quarter = call float @inverse(float 4.0)
  %half = fadd float %quarter, %quarter
  %two = call float @inverse(float %half)
  %root = call contract float @llvm.amdgcn.sqrt(float %x)
  %scale = call float @inverse(float %root)
  %r = fadd float %two, %scale
  store float %r, ptr addrspace(1) %out
  ret void
}
