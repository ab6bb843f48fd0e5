; Only allocas in address space 0 are repaired.
; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @keep() {
  %slot = alloca double, addrspace(1)
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[invalid-ir]: LLVM's verifier refuses the module: alloca on amdgpu must be in addrspace(5)
;       %slot = alloca double, align 8, addrspace(1)
