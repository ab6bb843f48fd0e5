; wavesmith: compile --gpu gfx942
@total = addrspace(3) global float 0.0

define amdgpu_kernel void @add(float %x) {
  %old = atomicrmw fadd ptr addrspace(3) @total, float %x monotonic
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[unsupported]: @total is in LDS memory, which cannot have an initializer; make it poison, and store the values in the kernel
