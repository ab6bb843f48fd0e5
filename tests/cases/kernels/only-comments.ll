; wavesmith: compile --gpu gfx942

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[no-kernel]: the module is empty, so it has no kernel
;   note: to compile a library of device functions, use --emit object
