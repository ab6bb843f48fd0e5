; gpu: gfx942
; wrong: v_mov_b32_e32 v\d+, 0x400000
; right: 0x7f000000
define internal float @inverse(float %x) {
  %inverse = call float @llvm.amdgcn.rcp(float %x)
  ret float %inverse
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %other, i1 %is.vast, float %x) {
entry:
  %quarter = call float @inverse(float 4.0)
  store volatile float %quarter, ptr addrspace(1) %other
  br i1 %is.vast, label %vast, label %plain
vast:
  store volatile i32 1, ptr addrspace(1) %other
  store volatile i32 2, ptr addrspace(1) %other
  %small = call float @inverse(float 0x47E0000000000000)
  store float %small, ptr addrspace(1) %out
  ret void
plain:
  store volatile i64 3, ptr addrspace(1) %other
  %any = call float @inverse(float %x)
  store float %any, ptr addrspace(1) %out
  ret void
}
