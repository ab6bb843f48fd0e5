; wavesmith: compile --gpu gfx942
; One that LLVM retired long ago, and one that it never had.
define amdgpu_kernel void @k(ptr addrspace(1) %out) "target-features"="-fp32-denormals,-turbo" {
  store i32 1, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; warning[unknown-feature]: LLVM 22 has no such feature to switch off: fp32-denormals, turbo
; kernel "k" for gfx942: wave64, 0 bytes of LDS
