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
; remark[scratch]: @jump has a stack of unknown size
;   causes: @jump calls @by_hand, which is defined elsewhere
;   note: the runtime must guess the stack's size, and an overflow goes unchecked: use loops, direct calls and arrays of fixed size
; kernel "jump" for gfx942: wave64, 0 bytes of LDS, dynamic stack
