; gpu: gfx942
; wrong: \.section\s+\.[cd]tors
; right: (?s)amdgcn\.device\.init:.*\.init_array\.101,.*?\.quad\s+early.*\.init_array,.*?\.quad\s+first\s+\.quad\s+second.*\.fini_array,.*?\.quad\s+early
@log = addrspace(1) global i32 0
@llvm.global_ctors = appending global [3 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @first, ptr null }, { i32, ptr, ptr } { i32 101, ptr @early, ptr null }, { i32, ptr, ptr } { i32 65535, ptr @second, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @early, ptr null }]
define internal void @early() {
  store volatile i32 1, ptr addrspace(1) @log
  ret void
}
define internal void @first() {
  store volatile i32 2, ptr addrspace(1) @log
  ret void
}
define internal void @second() {
  store volatile i32 3, ptr addrspace(1) @log
  ret void
}
define amdgpu_kernel void @k() {
  ret void
}
