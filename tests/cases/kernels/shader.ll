; wavesmith: compile --gpu gfx1030
define amdgpu_vs float @vertex(float %x) {
  ret float %x
}

; ---- results ----
; $ compile --gpu gfx1030
; exit 1
; error[calling-convention]: @vertex is a graphics shader (amdgpu_vs); only compute kernels (amdgpu_kernel) are compiled
