; wavesmith: compile --gpu gfx942
target triple = "amdgcn--"

define amdgpu_kernel void @idle() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; kernel "idle" for gfx942: wave64, 0 bytes of LDS
