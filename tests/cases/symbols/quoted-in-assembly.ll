; wavesmith: compile --gpu gfx942 --emit llvm
; show: define
; Assembly names the function, so it is neither made internal nor deleted.
define protected void @"two words$"() {
  ret void
}
define protected void @unmentioned() {
  ret void
}
define amdgpu_kernel void @k() {
  call void asm sideeffect "s_mov_b32 s8, \22two words$$\22@rel32@lo", "~{s8}"()
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 --emit llvm
; exit 0
; kernel "k" for gfx942: wave64, 0 bytes of LDS
; | define protected void @"two words$"() local_unnamed_addr #0 {
; | define amdgpu_kernel void @k() local_unnamed_addr #1 {
