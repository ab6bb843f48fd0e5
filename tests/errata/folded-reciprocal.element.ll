; gpu: gfx1100
; wrong: v_(dual_)?mov_b32\w* v\d+, 0x400000
; right: v_rcp_f32
define amdgpu_kernel void @k2(ptr addrspace(1) %out, i32 %i, float %y) {
  %a = alloca [4 x float], addrspace(5)
  %g = getelementptr inbounds float, ptr addrspace(5) %a, i32 %i
  store float 0x47E0000000000000, ptr addrspace(5) %a
  store float 0x47E0000000000000, ptr addrspace(5) %g
  %x = load float, ptr addrspace(5) %a
  %r = call float @llvm.amdgcn.rcp(float %x)
  store float %r, ptr addrspace(1) %out
  ret void
}
