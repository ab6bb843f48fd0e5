; wavesmith: compile --gpu gfx942
; wavesmith: compile --gpu gfx942 --emit asm
; wavesmith: compile --gpu gfx942 --emit object
define void @reserve() noinline {
  call void @grow_heap()
  ret void
}

define amdgpu_kernel void @start() {
  call void @reserve()
  ret void
}

declare void @grow_heap()

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[undefined-symbol]: undefined function @grow_heap (@start -> @reserve -> @grow_heap)
;   note: a code object has no C library and no dynamic linking: define it, or pass a library that does with --link
; $ compile --gpu gfx942 --emit asm
; exit 0
; warning[undefined-symbol]: undefined function @grow_heap (@start -> @reserve -> @grow_heap)
;   note: a code object has no C library and no dynamic linking: define it, or pass a library that does with --link
; remark[scratch]: @start has a stack of unknown size
;   causes: @reserve calls @grow_heap, which is defined elsewhere
;   note: the runtime must guess the stack's size, and an overflow goes unchecked: use loops, direct calls and arrays of fixed size
; kernel "start" for gfx942: wave64, 0 bytes of LDS, dynamic stack
; $ compile --gpu gfx942 --emit object
; exit 0
; remark[scratch]: @start has a stack of unknown size
;   causes: @reserve calls @grow_heap, which is defined elsewhere
;   note: the runtime must guess the stack's size, and an overflow goes unchecked: use loops, direct calls and arrays of fixed size
; kernel "start" for gfx942: wave64, 0 bytes of LDS, dynamic stack
