; wavesmith: compile --gpu gfx942
; wavesmith: compile --gpu gfx942 --emit object
; wavesmith: analyze --gpu gfx942
define float @negate(float %x) {
  %negated = fneg float %x
  ret float %negated
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[no-kernel]: the module has no kernel: no function is defined as amdgpu_kernel
;   note: to compile a library of device functions, use --emit object
; $ compile --gpu gfx942 --emit object
; exit 0
; $ analyze --gpu gfx942
; exit 0
