; wavesmith: compile --gpu gfx942 --emit llvm --link lib/common.ll
; show: @pool =
@pool = common addrspace(1) global [2 x i32] zeroinitializer

declare void @fill_last()

define amdgpu_kernel void @k() {
  call void @fill_last()
  ret void
}
