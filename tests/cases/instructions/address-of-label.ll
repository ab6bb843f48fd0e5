; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  store ptr blockaddress(@k, %here), ptr addrspace(1) %out
  br label %here
here:
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[unsupported]: @k has a label whose address (blockaddress) is taken but never jumped to, which LLVM cannot compile for a GPU
;   note: use a number for the label, or llvm.amdgcn.s.getpc for an address in the code
