; wavesmith: compile --gpu gfx1030
; wavesmith: compile --gpu gfx1031
define amdgpu_kernel void @idle() "target-cpu"="gfx1030" {
  ret void
}

; ---- results ----
; $ compile --gpu gfx1030
; exit 0
; kernel "idle" for gfx1030: wave32, 0 bytes of LDS
; $ compile --gpu gfx1031
; exit 1
; error[target-mismatch]: @idle was built for gfx1030 ("target-cpu"), but the target is gfx1031
