; wavesmith: compile --gpu gfx1100
@llvm.used = appending addrspace(1) global [2 x ptr] [ptr @matrix, ptr @plain], section "llvm.metadata"

define void @matrix() "target-features"="+mai-insts" {
  ret void
}

define void @plain() {
  ret void
}

define amdgpu_kernel void @idle() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx1100
; exit 0
; remark[function-dropped]: dropped @matrix, which no kernel reaches: it needs mai-insts, which gfx1100 lacks
; kernel "idle" for gfx1100: wave32, 0 bytes of LDS
