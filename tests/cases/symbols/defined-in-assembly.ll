; wavesmith: compile --gpu gfx942
module asm ".globl by_hand"
module asm ".hidden by_hand"
module asm "by_hand: s_setpc_b64 s[30:31]"

define amdgpu_kernel void @jump() {
  call void @by_hand()
  ret void
}

declare hidden void @by_hand()

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; kernel "jump" for gfx942: wave64, 0 bytes of LDS, dynamic stack
