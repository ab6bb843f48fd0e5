; gpu: gfx942
; wrong: v_mov_b32_e32 v\d+, 0x400000
; right: v_rcp_f32(?s:.*)v_rcp_f32
define amdgpu_kernel void @k(ptr addrspace(1) %small, ptr addrspace(1) %large) {
  %of.large = call float @llvm.amdgcn.rcp(float 0x47E0000000000000)
  store float %of.large, ptr addrspace(1) %small
  %of.small = call float @llvm.amdgcn.rcp(float 0x3800000000000000)
  store float %of.small, ptr addrspace(1) %large
  ret void
}
