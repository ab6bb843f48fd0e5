; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @k() align 2147483648 {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[size-limit]: @k is aligned to 2147483648 bytes, over the size limit of 67108864 for an alignment
;   note: allocate it at run time, or align a pointer into it
