; wavesmith: compile --gpu gfx942
@elsewhere = external addrspace(1) global i32

define amdgpu_kernel void @reset() {
  store i32 0, ptr addrspace(1) @elsewhere
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[undefined-symbol]: undefined symbol `elsewhere`
;   note: referenced by the module (reset)
