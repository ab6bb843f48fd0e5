; gpu: gfx1100
; wrong: v_fma\w*_f32\w* v\d+, [^\n]*0xc0400000
; right: v_fmac?_dx9_zero_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x, float %y) {
  %r = call float @llvm.amdgcn.fma.legacy(float %x, float -3.0, float %y)
  store float %r, ptr addrspace(1) %out
  ret void
}
