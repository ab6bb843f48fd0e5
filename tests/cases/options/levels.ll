; Without `norecurse` on the callee, LLVM assumes a dynamic stack.
; wavesmith: compile --gpu gfx942 --emit llvm -O0
; wavesmith: compile --gpu gfx942 --emit llvm --no-opt
; wavesmith: compile --gpu gfx942 --emit llvm -O1
; show: call i32
; show: store
define i32 @double(i32 %n) {
  %twice = add i32 %n, %n
  ret i32 %twice
}

define amdgpu_kernel void @answer(ptr addrspace(1) %out) {
  %n = call i32 @double(i32 21)
  store i32 %n, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 --emit llvm -O0
; exit 0
; kernel "answer" for gfx942: wave64, 0 bytes of LDS, scratch
; | %n = call i32 @double(i32 21)
; | store i32 %n, ptr addrspace(1) %out, align 4
; $ compile --gpu gfx942 --emit llvm --no-opt
; exit 0
; kernel "answer" for gfx942: wave64, 0 bytes of LDS
; | %n = call i32 @double(i32 21)
; | store i32 %n, ptr addrspace(1) %out, align 4
; $ compile --gpu gfx942 --emit llvm -O1
; exit 0
; kernel "answer" for gfx942: wave64, 0 bytes of LDS
; | store i32 42, ptr addrspace(1) %out, align 4
