; A fault in a function that no kernel calls matters only if something outside may call it.
; wavesmith: compile --gpu gfx942
; wavesmith: compile --gpu gfx942 --open-world
define ptr addrspace(1) @confuse(ptr addrspace(3) %tile) {
  %global = addrspacecast ptr addrspace(3) %tile to ptr addrspace(1)
  ret ptr addrspace(1) %global
}

define amdgpu_kernel void @idle() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; kernel "idle" for gfx942: wave64, 0 bytes of LDS
; $ compile --gpu gfx942 --open-world
; exit 1
; error[address-space]: @confuse has an addrspacecast from addrspace(3) to addrspace(1), but no address is in both LDS and global memory
