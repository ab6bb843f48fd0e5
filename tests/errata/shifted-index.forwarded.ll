; gpu: gfx942
; wrong: (?m)^k:.*\s+(;.*\s+)*s_endpgm
; right: scratch_load_dword
; The bias is in memory, until a pass that asks alias analysis forwards it.
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %first, i32 %bits) {
  %table = alloca [400 x i32], align 32, addrspace(5)
  %product = mul i32 153600, 8192
  store i32 %product, ptr addrspace(3) @bias
  store i32 %first, ptr addrspace(5) %table
  %next = getelementptr inbounds i8, ptr addrspace(5) %table, i32 8
  store i32 7, ptr addrspace(5) %next
  %bias = load i32, ptr addrspace(3) @bias
  %clamped = call i32 @llvm.smax.i32(i32 %bits, i32 %bias)
  %index = sub nsw i32 %clamped, %bias
  %bytes = shl nsw i32 %index, 3
  %cell = getelementptr inbounds i8, ptr addrspace(5) %table, i32 %bytes
  %value = load i32, ptr addrspace(5) %cell
  %sum = add i32 %value, %index
  store i32 %sum, ptr addrspace(1) %out
  ret void
}

@bias = internal addrspace(3) global i32 poison
