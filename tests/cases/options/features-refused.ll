; wavesmith: compile --gpu gfx1100 --feature +warp-drive
; wavesmith: compile --gpu gfx1100 --feature +mai-insts
; wavesmith: compile --gpu gfx942 --feature +xnack
; wavesmith: compile --gpu gfx942 --wavefront-size 32
; wavesmith: compile --gpu gfx1100 --wavefront-size 32 --feature +wavefrontsize64
define amdgpu_kernel void @idle() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx1100 --feature +warp-drive
; exit 1
; error[unknown-feature]: "warp-drive" is no known feature
; $ compile --gpu gfx1100 --feature +mai-insts
; exit 1
; error[illegal-feature]: the request asks for mai-insts, which gfx1100 lacks
; $ compile --gpu gfx942 --feature +xnack
; exit 1
; error[invalid-option]: xnack belongs in the target ID, as in gfx942:xnack+
; $ compile --gpu gfx942 --wavefront-size 32
; exit 1
; error[wave-size]: gfx942 has no wavefrontsize32
; $ compile --gpu gfx1100 --wavefront-size 32 --feature +wavefrontsize64
; exit 1
; error[invalid-option]: the request must ask for one of wavefrontsize32 and wavefrontsize64
