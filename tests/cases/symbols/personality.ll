; Nothing unwinds, so the personality need not be defined, in an optnone function either.
; wavesmith: compile --gpu gfx942
declare i32 @__gxx_personality_v0(...)
define internal void @risky(ptr addrspace(1) %out) noinline {
  store i32 1, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @k(ptr addrspace(1) %out) noinline optnone personality ptr @__gxx_personality_v0 {
  invoke void @risky(ptr addrspace(1) %out) to label %done unwind label %caught
caught:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
done:
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; kernel "k" for gfx942: wave64, 0 bytes of LDS
