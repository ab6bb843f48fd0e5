; Nothing refers to a kernel, yet none may be dropped.
; wavesmith: compile --gpu gfx942
define linkonce_odr amdgpu_kernel void @instance() {
  ret void
}

define weak protected amdgpu_kernel void @fallback() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; kernel "instance" for gfx942: wave64, 0 bytes of LDS
; kernel "fallback" for gfx942: wave64, 0 bytes of LDS
