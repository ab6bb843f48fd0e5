; A function's own features add to the request's, and win where they differ.
; wavesmith: compile --gpu gfx1100 --emit asm
; wavesmith: compile --gpu gfx1100 --emit asm --feature +cumode
; show: .amdhsa_kernel
; show: .amdhsa_workgroup_processor_mode
define amdgpu_kernel void @silent() "target-features"="+dpp" {
  ret void
}

define amdgpu_kernel void @insistent() "target-features"="-cumode" {
  ret void
}

; ---- results ----
; $ compile --gpu gfx1100 --emit asm
; exit 0
; kernel "silent" for gfx1100: wave32, 0 bytes of LDS
; kernel "insistent" for gfx1100: wave32, 0 bytes of LDS
; | .amdhsa_kernel silent
; | .amdhsa_workgroup_processor_mode 1
; | .amdhsa_kernel insistent
; | .amdhsa_workgroup_processor_mode 1
; $ compile --gpu gfx1100 --emit asm --feature +cumode
; exit 0
; kernel "silent" for gfx1100: wave32, 0 bytes of LDS
; kernel "insistent" for gfx1100: wave32, 0 bytes of LDS
; | .amdhsa_kernel silent
; | .amdhsa_workgroup_processor_mode 0
; | .amdhsa_kernel insistent
; | .amdhsa_workgroup_processor_mode 1
