; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @count(ptr addrspace(42) %counter) {
  %old = atomicrmw add ptr addrspace(42) %counter, i32 1 monotonic
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[address-space]: @count accesses addrspace(42), which AMD GPUs do not have
