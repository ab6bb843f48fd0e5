; wavesmith: compile --gpu gfx1030
; wavesmith: analyze --gpu gfx1030
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_ps float @shade(float %x) {
  ret float %x
}

; ---- results ----
; $ compile --gpu gfx1030
; exit 1
; error[wrong-triple]: the module is for amdgcn-mesa-mesa3d, not amdgcn-amd-amdhsa: only compute kernels for ROCm are compiled; PAL and Mesa shaders can be analysed
; $ analyze --gpu gfx1030
; exit 0
