; Assembly might have defined it, so it is the linker that tells.
; wavesmith: compile --gpu gfx942
module asm ".set unrelated, 1"

define amdgpu_kernel void @jump() {
  call void @by_hand()
  ret void
}

declare void @by_hand()

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[undefined-symbol]: undefined symbol `by_hand`
;   note: referenced by the module (jump)
