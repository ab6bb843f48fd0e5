; gpu: gfx942
; wrong: s_waitcnt \S+\s+s_cmp_eq
; right: s_andn2_b32 s\d+, s\d+, -2.0
; flag: --no-opt
; What the optimiser leaves of `table[bits - 0x40000000]`, where the array is still on the stack.
define amdgpu_kernel void @k(ptr addrspace(1) %out, <4 x i32> %values, i32 %bits) {
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> %values, ptr addrspace(5) %table
  %cell = getelementptr i32, ptr addrspace(5) %table, i32 %bits
  %value = load i32, ptr addrspace(5) %cell
  store i32 %value, ptr addrspace(1) %out
  ret void
}
