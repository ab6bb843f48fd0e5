; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @bend(ptr addrspace(1) %out, double %x) {
  %y = call double @__ocml_tanh_f64(double %x)
  store double %y, ptr addrspace(1) %out
  ret void
}

declare double @__ocml_tanh_f64(double)

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[undefined-symbol]: undefined function @__ocml_tanh_f64 (@bend -> @__ocml_tanh_f64)
;   note: it belongs to ROCm's device libraries: pass them with --link, or start the server with --device-libs or WAVESMITH_DEVICE_LIBS set to their folder
