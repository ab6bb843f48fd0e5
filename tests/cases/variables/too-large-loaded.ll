; wavesmith: compile --gpu gfx942
@heap = addrspace(1) global [1000000 x [1000000 x double]] zeroinitializer
@top = addrspace(1) global i64 0

define amdgpu_kernel void @idle() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[size-limit]: the variables take 8000000000008 bytes once loaded, over the size limit of 4294967296; the largest is @heap with 8000000000000
