; wavesmith: compile --gpu gfx942 --emit llvm --link lib/common.ll
; show: @pool =
@pool = common addrspace(1) global [2 x i32] zeroinitializer

declare void @fill_last()

define amdgpu_kernel void @k() {
  call void @fill_last()
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 --emit llvm --link lib/common.ll
; exit 0
; kernel "k" for gfx942: wave64, 0 bytes of LDS
; | @pool = common local_unnamed_addr addrspace(1) global [64 x i32] zeroinitializer
