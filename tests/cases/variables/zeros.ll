; Zeros that are writable take no room in the file.
; wavesmith: compile --gpu gfx942
@arena = addrspace(1) global [200000000 x i32] zeroinitializer

define amdgpu_kernel void @idle() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; kernel "idle" for gfx942: wave64, 0 bytes of LDS
