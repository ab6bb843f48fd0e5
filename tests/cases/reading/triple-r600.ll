; wavesmith: compile --gpu gfx942
target triple = "r600--"

define amdgpu_kernel void @idle() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[wrong-triple]: the module is for r600--, not amdgcn-amd-amdhsa: R600 GPUs, which came before GCN, are not supported
