; wavesmith: compile --gpu gfx942 --emit llvm
; show: target triple
target triple = "amdgcn-amd-amdhsa6.2"

define amdgpu_kernel void @k() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 --emit llvm
; exit 0
; kernel "k" for gfx942: wave64, 0 bytes of LDS
; | target triple = "amdgcn-amd-amdhsa"
