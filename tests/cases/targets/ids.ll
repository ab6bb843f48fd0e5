; wavesmith: compile --gpu gfx908:xnack+:sramecc-
; wavesmith: compile --gpu gfx10-3-generic
; wavesmith: compile --gpu gfx943
; wavesmith: compile --gpu cypress
; wavesmith: compile --gpu gfx1030:sramecc+
; wavesmith: compile --gpu gfx90a:xnack
; wavesmith: compile --gpu gfx90a:xnack+:xnack-
; wavesmith: compile
define amdgpu_kernel void @idle() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx908:xnack+:sramecc-
; exit 0
; kernel "idle" for gfx908:sramecc-:xnack+: wave64, 0 bytes of LDS
; $ compile --gpu gfx10-3-generic
; exit 0
; kernel "idle" for gfx10-3-generic: wave32, 0 bytes of LDS
; $ compile --gpu gfx943
; exit 1
; error[invalid-target]: unknown GPU 'gfx943'; did you mean gfx942?
; $ compile --gpu cypress
; exit 1
; error[invalid-target]: cypress is an R600 processor; only GCN, CDNA and RDNA GPUs (gfx600 and later) are supported
; $ compile --gpu gfx1030:sramecc+
; exit 1
; error[invalid-target]: gfx1030 does not support the sramecc setting
;   note: gfx1030 takes no settings
; $ compile --gpu gfx90a:xnack
; exit 1
; error[invalid-target]: the xnack setting for gfx90a must be xnack+ or xnack-
;   note: gfx90a takes sramecc and xnack, followed by + or -
; $ compile --gpu gfx90a:xnack+:xnack-
; exit 1
; error[invalid-target]: the xnack setting for gfx90a is given more than once
;   note: gfx90a takes sramecc and xnack, followed by + or -
; $ compile
; exit 1
; error[invalid-target]: the target names no GPU; give one such as gfx942 or gfx1100
