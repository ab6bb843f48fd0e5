; wavesmith: compile --gpu gfx942 --emit llvm
; show: call fastcc
; A wrapper is not forced inline if that would copy a call that must stay single.
define internal void @meet() {
  call void @llvm.amdgcn.s.sleep(i32 1) noduplicate
  ret void
}
define amdgpu_kernel void @k() {
  call void @meet()
  call void @meet()
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 --emit llvm
; exit 0
; kernel "k" for gfx942: wave64, 0 bytes of LDS
; | tail call fastcc void @meet()
; | tail call fastcc void @meet()
