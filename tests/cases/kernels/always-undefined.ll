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
; exit 1
; error[undefined-behaviour]: every path through @run has undefined behaviour, so it would never reach s_endpgm; look for an access through null, or a call with the wrong calling convention or type
