; wavesmith: compile --gpu gfx942
@tile = addrspace(3) global i32 poison

define amdgpu_kernel void @confuse() {
  store i32 9, ptr addrspace(1) addrspacecast (ptr addrspace(3) @tile to ptr addrspace(1))
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[address-space]: a constant has an addrspacecast from addrspace(3) to addrspace(1), but no address is in both LDS and global memory
