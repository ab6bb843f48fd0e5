; wavesmith: compile --gpu gfx90a
define fastcc float @halve(float %x) {
  %half = fmul float %x, 0.5
  ret float %half
}

define amdgpu_kernel void @scale(ptr addrspace(1) %out, float %x) {
  %half = call coldcc float @halve(float %x)
  store float %half, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx90a
; exit 1
; error[calling-convention]: @scale calls @halve with the calling convention coldcc, but it has fastcc
