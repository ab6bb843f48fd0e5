; wavesmith: compile --gpu gfx942
@chosen = ifunc void (), ptr @choose

define ptr @choose() {
  ret ptr null
}

define amdgpu_kernel void @run() {
  call void @chosen()
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[unsupported]: @chosen is an ifunc, which no loader for a GPU resolves
