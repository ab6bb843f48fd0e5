; __CLANG_OFFLOAD_BUNDLE____START__ hip-amdgcn-amd-amdhsa--gfx942
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k() {
  ret void
}
; __CLANG_OFFLOAD_BUNDLE____END__ hip-amdgcn-amd-amdhsa--gfx942
; wavesmith: compile --gpu gfx942

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; kernel "k" for gfx942: wave64, 0 bytes of LDS
