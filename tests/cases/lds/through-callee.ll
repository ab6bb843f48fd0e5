; wavesmith: compile --gpu gfx90a
@own = addrspace(3) global [30000 x i8] poison
@borrowed = addrspace(3) global [40000 x i8] poison

define void @helper(i32 %i) noinline {
  %place = getelementptr i8, ptr addrspace(3) @borrowed, i32 %i
  store volatile i8 1, ptr addrspace(3) %place
  ret void
}

define amdgpu_kernel void @stage(i32 %i) {
  %place = getelementptr i8, ptr addrspace(3) @own, i32 %i
  store volatile i8 1, ptr addrspace(3) %place
  call void @helper(i32 %i)
  ret void
}

; ---- results ----
; $ compile --gpu gfx90a
; exit 1
; error[lds-limit]: @stage needs 70000 bytes of LDS, but gfx90a has 65536: @borrowed (40000, through @helper), @own (30000)
