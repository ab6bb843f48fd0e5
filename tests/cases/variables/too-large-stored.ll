; Zeros that are constant take room in the file.
; wavesmith: compile --gpu gfx942
@blank = addrspace(4) constant [200000000 x i32] zeroinitializer

define amdgpu_kernel void @idle() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[size-limit]: the variables take 800000000 bytes in the code object, over the size limit of 536870912; the largest is @blank with 800000000
