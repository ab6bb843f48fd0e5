; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @idle() "target-cpu"="sm_90" {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[target-mismatch]: @idle has "target-cpu"="sm_90", which is no known GPU
