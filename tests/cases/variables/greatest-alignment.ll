; The C API reads this alignment as 0.
; wavesmith: compile --gpu gfx942
@tile = addrspace(3) global [4 x i32] poison, align 4294967296
define amdgpu_kernel void @k() {
  store volatile i32 1, ptr addrspace(3) @tile
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[size-limit]: @tile is aligned to 4294967296 bytes, over the size limit of 67108864 for an alignment
;   note: allocate it at run time, or align a pointer into it
