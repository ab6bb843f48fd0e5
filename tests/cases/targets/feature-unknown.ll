; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @idle() "target-features"="+dpp,+avx512f" {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[unknown-feature]: @idle sets "avx512f", which is no known feature
