; @folded is gone once its load has been folded, so only @ends is refused.
; wavesmith: compile --gpu gfx942
@queue = internal addrspace(3) global [8 x i32] poison
@ends = addrspace(1) global { i32, ptr addrspace(3) } { i32 8, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @queue, i32 32) }
@folded = internal addrspace(4) constant ptr addrspace(3) @queue
define amdgpu_kernel void @k() {
  %queue = load ptr addrspace(3), ptr addrspace(4) @folded
  store volatile i32 1, ptr addrspace(3) %queue
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[unsupported]: @ends starts out with the address of @queue, but LDS memory has no address until a kernel runs
;   note: store the address from the kernel, or keep an offset into the variable
