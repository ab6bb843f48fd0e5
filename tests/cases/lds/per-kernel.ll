; Together they are over the limit, but no kernel uses both.
; wavesmith: compile --gpu gfx942
@left = addrspace(3) global [40000 x i8] poison
@right = addrspace(3) global [50000 x i8] poison

define amdgpu_kernel void @one(i32 %i) {
  %place = getelementptr i8, ptr addrspace(3) @left, i32 %i
  store volatile i8 1, ptr addrspace(3) %place
  ret void
}

define amdgpu_kernel void @other(i32 %i) {
  %place = getelementptr i8, ptr addrspace(3) @right, i32 %i
  store volatile i8 1, ptr addrspace(3) %place
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; kernel "one" for gfx942: wave64, 40000 bytes of LDS
; kernel "other" for gfx942: wave64, 50000 bytes of LDS
