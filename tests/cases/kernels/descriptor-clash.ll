; wavesmith: compile --gpu gfx942
define void @fill.kd() {
  ret void
}

define amdgpu_kernel void @fill() {
  call void @fill.kd()
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[kernel-name]: @fill.kd has the name that the descriptor of kernel @fill needs
