; wavesmith: compile --gpu gfx803 -O0 --emit asm
; show: hidden_private_base
; The back end casts a pointer for each of these kernels, so both need the hidden arguments.
define amdgpu_kernel void @shift(i64 %address, i32 %bytes) {
  %buffer = alloca [64 x i8], addrspace(5)
  %from = inttoptr i64 %address to ptr
  call void @llvm.memmove.p5.p0.i32(ptr addrspace(5) %buffer, ptr %from, i32 %bytes, i1 false)
  ret void
}

define amdgpu_kernel void @count(i64 %address) "amdgpu-no-implicitarg-ptr" {
  %counter = inttoptr i64 %address to ptr
  %old = atomicrmw add ptr %counter, i64 1 monotonic
  ret void
}

; ---- results ----
; $ compile --gpu gfx803 -O0 --emit asm
; exit 0
; warning[attribute-corrected]: kernel @count claims "amdgpu-no-implicitarg-ptr", but kernel @count has a 64-bit flat atomic; the attribute was removed
; remark[flat-access]: an access in @shift stays flat: the pointer is made from an integer
;   causes: %from in @shift is made from an integer
;   note: add offsets to the pointer itself, with getelementptr, or give it its address space if that is always the same: addrspace(1) for global memory, 3 for LDS or 5 for the stack
;   note: one more function has a few such accesses
; kernel "shift" for gfx803: wave64, 0 bytes of LDS, scratch
; kernel "count" for gfx803: wave64, 0 bytes of LDS, scratch
; | .value_kind:     hidden_private_base
; | .value_kind:     hidden_private_base
