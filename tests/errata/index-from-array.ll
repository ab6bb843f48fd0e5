; gpu: gfx942
; flag: --no-opt
; wrong: ^crashed
; right: global_store_dword
define amdgpu_kernel void @k(ptr addrspace(1) %out, <4 x i32> %places, <4 x i32> %values, i32 %which) {
  %order = alloca [4 x i32], align 16, addrspace(5)
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> %places, ptr addrspace(5) %order
  store <4 x i32> %values, ptr addrspace(5) %table
  %first = load i32, ptr addrspace(5) %order
  %entry = getelementptr inbounds i32, ptr addrspace(5) %order, i32 %which
  %index = load i32, ptr addrspace(5) %entry
  %cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %index
  %value = load i32, ptr addrspace(5) %cell
  %sum = add i32 %value, %first
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
