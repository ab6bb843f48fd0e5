; wavesmith: compile --gpu gfx1100
define amdgpu_kernel void @wide() "target-features"="-wavefrontsize32" {
  ret void
}

define amdgpu_kernel void @narrow() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx1100
; exit 0
; kernel "wide" for gfx1100: wave64, 0 bytes of LDS
; kernel "narrow" for gfx1100: wave32, 0 bytes of LDS
