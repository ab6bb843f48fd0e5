; wavesmith: compile --gpu gfx942
; The conventions are seen to differ only after inlining.
define internal fastcc void @mark(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  ret void
}

define internal void @apply(ptr %function, ptr addrspace(1) %out) {
  call void %function(ptr addrspace(1) %out)
  ret void
}

define amdgpu_kernel void @run(ptr addrspace(1) %out) {
  call void @apply(ptr @mark, ptr addrspace(1) %out)
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; warning[undefined-behaviour]: every path through @run has undefined behaviour, so it traps when it is launched
;   note: look for an access through null, a division by zero, or a call with the wrong type
; kernel "run" for gfx942: wave64, 0 bytes of LDS
