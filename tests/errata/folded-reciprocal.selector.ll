; gpu: gfx942
; flag: --no-opt
; wrong: v_mov_b32_e32 v\d+, 0x400000
; right: v_rcp_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %large = fmul float 0x41A0000000000000, 0x4630000000000000
  %small = call float @llvm.amdgcn.rcp(float %large)
  store float %small, ptr addrspace(1) %out
  ret void
}
