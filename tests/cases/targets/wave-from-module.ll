; wavesmith: compile --gpu gfx1201
; wavesmith: compile --gpu gfx1201 --wavefront-size 32
define amdgpu_kernel void @wide() "target-features"="+wavefrontsize64" {
  ret void
}

; ---- results ----
; $ compile --gpu gfx1201
; exit 0
; kernel "wide" for gfx1201: wave64, 0 bytes of LDS
; $ compile --gpu gfx1201 --wavefront-size 32
; exit 1
; error[wave-size]: @wide was built with wavefrontsize64, but the request asks for 32
