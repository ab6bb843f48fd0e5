; wavesmith: compile --gpu gfx942 -O0
@elsewhere = external addrspace(1) global i32

define amdgpu_kernel void @idle() {
  ret void
}

declare void @never_called()

; ---- results ----
; $ compile --gpu gfx942 -O0
; exit 0
; kernel "idle" for gfx942: wave64, 0 bytes of LDS
