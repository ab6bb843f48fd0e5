; gpu: gfx942
; wrong: (?m)^\w+:.*\s+(;.*\s+)*s_endpgm
; right: global_store_dword
; No constant is vast until the optimiser has worked it out.
define internal i32 @pick(<4 x i32> %values, i32 %bits) {
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> %values, ptr addrspace(5) %table
  %bias = mul i32 153600, 8192
  %index = sub nsw i32 %bits, %bias
  %cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %index
  %value = load i32, ptr addrspace(5) %cell
  ret i32 %value
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, <4 x i32> %values, i32 %bits) {
  %known = udiv i32 -1778384894, 2
  %fixed = call i32 @pick(<4 x i32> %values, i32 %known)
  %free = call i32 @pick(<4 x i32> %values, i32 %bits)
  %value = add i32 %fixed, %free
  store i32 %value, ptr addrspace(1) %out
  ret void
}
