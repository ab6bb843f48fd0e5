; wavesmith: compile --gpu gfx1201 --emit asm
; show: ttmp7
; The claim is true, but LLVM would then leave the bits of Z in Y.
define amdgpu_kernel void @row(ptr addrspace(1) %out) "amdgpu-no-workgroup-id-z" {
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  store i32 %y, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx1201 --emit asm
; exit 0
; kernel "row" for gfx1201: wave32, 0 bytes of LDS
; | s_and_b32 s2, ttmp7, 0xffff
