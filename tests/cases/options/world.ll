; wavesmith: compile --gpu gfx942 --emit asm
; wavesmith: compile --gpu gfx942 --emit asm --open-world
; show: .globl
@visible = addrspace(1) global i32 3

define void @spare() {
  ret void
}

define amdgpu_kernel void @idle() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 --emit asm
; exit 0
; kernel "idle" for gfx942: wave64, 0 bytes of LDS
; | .globl idle                            ; -- Begin function idle
; | .globl visible
; $ compile --gpu gfx942 --emit asm --open-world
; exit 0
; kernel "idle" for gfx942: wave64, 0 bytes of LDS
; | .globl spare                           ; -- Begin function spare
; | .globl idle                            ; -- Begin function idle
; | .globl visible
