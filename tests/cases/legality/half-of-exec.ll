; wavesmith: compile --gpu gfx942 -O0
; The device libraries read exec_lo this way, in either wave size.
define amdgpu_kernel void @active(ptr addrspace(1) %out) {
  %low = call i32 @llvm.amdgcn.ballot.i32(i1 true)
  store i32 %low, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 -O0
; exit 0
; kernel "active" for gfx942: wave64, 0 bytes of LDS
