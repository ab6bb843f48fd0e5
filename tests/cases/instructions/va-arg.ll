; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @next(ptr %list, ptr addrspace(1) %out) {
  %value = va_arg ptr %list, double
  store double %value, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[unsupported]: @next uses va_arg, which LLVM cannot compile for a GPU; have the front end expand it, as clang does
