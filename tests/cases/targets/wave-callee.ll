; wavesmith: compile --gpu gfx1030
define void @wide() "target-features"="+wavefrontsize64" {
  ret void
}

define amdgpu_kernel void @narrow() {
  call void @wide()
  ret void
}

; ---- results ----
; $ compile --gpu gfx1030
; exit 1
; error[wave-size]: @narrow has wavefrontsize32, but can call @wide, which has wavefrontsize64
