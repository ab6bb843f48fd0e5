; The module narrows a target that leaves the setting open.
; wavesmith: compile --gpu gfx90a
; wavesmith: compile --gpu gfx90a:sramecc-
; wavesmith: compile --gpu gfx1100
define amdgpu_kernel void @idle() "target-features"="+sramecc" {
  ret void
}

; ---- results ----
; $ compile --gpu gfx90a
; exit 0
; kernel "idle" for gfx90a:sramecc+: wave64, 0 bytes of LDS
; $ compile --gpu gfx90a:sramecc-
; exit 1
; error[target-mismatch]: @idle was built with +sramecc, but the target is gfx90a:sramecc-
; $ compile --gpu gfx1100
; exit 1
; error[target-mismatch]: @idle was built with +sramecc, but the target is gfx1100
