; wavesmith: compile --gpu gfx942
@page = addrspace(1) global i32 1, align 1073741824
define amdgpu_kernel void @k() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[size-limit]: @page is aligned to 1073741824 bytes, over the size limit of 67108864 for an alignment
;   note: allocate it at run time, or align a pointer into it
