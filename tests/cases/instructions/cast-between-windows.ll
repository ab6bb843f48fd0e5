; wavesmith: compile --gpu gfx1100
define amdgpu_kernel void @confuse(ptr addrspace(3) %tile) {
  %private = addrspacecast ptr addrspace(3) %tile to ptr addrspace(5)
  store i8 0, ptr addrspace(5) %private
  ret void
}

; ---- results ----
; $ compile --gpu gfx1100
; exit 1
; error[address-space]: @confuse has an addrspacecast from addrspace(3) to addrspace(5), but no address is in both LDS and private memory
