; gpu: gfx942
; flag: --global-isel
; wrong: s_trap
; right: ds_add
@counts = internal addrspace(3) global [8 x i32] poison
define internal i32 @count() noinline {
  %before = atomicrmw add ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @counts, i32 5), i32 1 monotonic
  ret i32 %before
}
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %before = call i32 @count()
  store i32 %before, ptr addrspace(1) %out
  ret void
}
