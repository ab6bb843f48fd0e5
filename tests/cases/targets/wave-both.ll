; wavesmith: compile --gpu gfx1030
define amdgpu_kernel void @torn() "target-features"="+wavefrontsize64,+wavefrontsize32" {
  ret void
}

; ---- results ----
; $ compile --gpu gfx1030
; exit 1
; error[wave-size]: @torn must have exactly one of wavefrontsize32 and wavefrontsize64
