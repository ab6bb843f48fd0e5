; wavesmith: compile --gpu gfx1201 --no-opt --emit asm
; show: ttmp7
; Z is in the upper half of that register whenever the grid has three dimensions.
define amdgpu_kernel void @row(ptr addrspace(1) %out) {
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  store i32 %y, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx1201 --no-opt --emit asm
; exit 0
; kernel "row" for gfx1201: wave32, 0 bytes of LDS
; | s_and_b32 s2, ttmp7, 0xffff
