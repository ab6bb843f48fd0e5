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
