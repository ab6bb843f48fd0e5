; wavesmith: compile --gpu gfx942
@own = addrspace(5) global i32 0
define amdgpu_kernel void @k() {
  store volatile i32 1, ptr addrspace(5) @own
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[address-space]: @own is a variable in private memory, which holds only stacks
;   note: make it an alloca, or put it in global memory (addrspace(1))
