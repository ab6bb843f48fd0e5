; wavesmith: compile --gpu gfx942 -O0 --open-world --emit llvm --link lib/numbers.ll
; show: define
; show: @calls =
define amdgpu_kernel void @ask(ptr addrspace(1) %out) {
  %n = call i32 @seven()
  store i32 %n, ptr addrspace(1) %out
  ret void
}

declare i32 @seven()

; ---- results ----
; $ compile --gpu gfx942 -O0 --open-world --emit llvm --link lib/numbers.ll
; exit 0
; kernel "ask" for gfx942: wave64, 0 bytes of LDS, dynamic stack
; | @calls = addrspace(1) global i32 0
; | define amdgpu_kernel void @ask(ptr addrspace(1) %out) #0 {
; | define weak_odr i32 @seven() #0 {
