; gpu: gfx942
; wrong: v_mov_b32_e32 v\d+, 0x400000
; right: v_rcp_f32
define internal float @inverse(float %x) {
  %scaled = fmul float %x, 0x4630000000000000
  %inverse = call float @llvm.amdgcn.rcp(float %scaled)
  ret float %inverse
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %small = call float @inverse(float 0x41A0000000000000)
  store float %small, ptr addrspace(1) %out
  ret void
}
