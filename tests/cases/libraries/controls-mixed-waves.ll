; wavesmith: compile --gpu gfx1100
@__oclc_wavefrontsize64 = external addrspace(4) constant i8

define amdgpu_kernel void @wide(ptr addrspace(1) %out) "target-features"="+wavefrontsize64" {
  %wave64 = load i8, ptr addrspace(4) @__oclc_wavefrontsize64
  store i8 %wave64, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @narrow() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx1100
; exit 1
; error[wave-size]: the kernels differ in wavefrontsize, but the device libraries that they call are set up for one size; compile them as separate modules
