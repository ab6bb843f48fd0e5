; gpu: gfx1100
; engines:
; wrong: (?m)^\s+(scratch_|flat_|;;#ASMSTART)|src_(shared|private)_base
; right: ds_store_b32
@tile = internal addrspace(3) global [64 x i32] poison

define internal void @put(ptr %p, i32 %value) {
  store i32 %value, ptr %p
  ret void
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %index, i32 %value) {
  %array = alloca [4 x i32], addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %array to ptr
  %end = getelementptr i32, ptr %flat, i64 4
  %last = getelementptr i32, ptr %end, i64 -1
  call void @put(ptr %last, i32 %value)
  %again = load i32, ptr %last
  %cell = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %index
  call void @put(ptr %cell, i32 %again)
  %first = load i32, ptr addrspace(3) @tile
  store i32 %first, ptr addrspace(1) %out
  ret void
}
