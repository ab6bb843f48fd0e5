; wavesmith: compile --gpu gfx942 --emit llvm --link lib/strong.ll
; show: store
define weak i32 @tunable() {
  ret i32 111
}

define amdgpu_kernel void @read(ptr addrspace(1) %out) {
  %value = call i32 @tunable()
  store i32 %value, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 --emit llvm --link lib/strong.ll
; exit 0
; kernel "read" for gfx942: wave64, 0 bytes of LDS
; | store i32 222, ptr addrspace(1) %out, align 4
