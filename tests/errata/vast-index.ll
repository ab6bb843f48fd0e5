; gpu: gfx942
; wrong: 0xf5000000\s+s_cmp_eq
; right: s_and_b32 s\d+, s\d+, 3
define amdgpu_kernel void @k(ptr addrspace(1) %out, <4 x i32> %values, i32 %bits) {
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> %values, ptr addrspace(5) %table
  %index = sub nsw i32 %bits, 1258291200
  %cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %index
  %value = load i32, ptr addrspace(5) %cell
  store i32 %value, ptr addrspace(1) %out
  ret void
}
