; wavesmith: compile --gpu gfx942 --emit llvm --link lib/numbers.ll --link lib/rival.ll
; wavesmith: compile --gpu gfx942 --emit llvm --link lib/rival.ll --link lib/numbers.ll
; show: store
define amdgpu_kernel void @ask(ptr addrspace(1) %out) {
  %n = call i32 @seven()
  store i32 %n, ptr addrspace(1) %out
  ret void
}

declare i32 @seven()

; ---- results ----
; $ compile --gpu gfx942 --emit llvm --link lib/numbers.ll --link lib/rival.ll
; exit 0
; kernel "ask" for gfx942: wave64, 0 bytes of LDS
; | store i32 7, ptr addrspace(1) %out, align 4
; $ compile --gpu gfx942 --emit llvm --link lib/rival.ll --link lib/numbers.ll
; exit 0
; kernel "ask" for gfx942: wave64, 0 bytes of LDS
; | store i32 77, ptr addrspace(1) %out, align 4
