; wavesmith: compile --gpu gfx942
@far = addrspace(3) global i32 poison, align 1048576

define amdgpu_kernel void @mark() {
  store volatile i32 1, ptr addrspace(3) @far
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[lds-limit]: @far is aligned to 1048576 bytes, but LDS has only 65536
