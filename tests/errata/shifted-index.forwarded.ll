; gpu: gfx942
; wrong: group_segment_fixed_size 0\n
; right: (?s)ds_write_b32.*ds_read_b32
; One pass learns the bias from memory, asks alias analysis, and deletes the access.
@table = internal addrspace(3) global [400 x i32] poison, align 16

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %bits) {
  %slot = getelementptr inbounds i8, ptr addrspace(1) %out, i64 8
  %product = mul i32 153600, 8192
  store i32 %product, ptr addrspace(1) %slot
  store i32 5, ptr addrspace(1) %out
  %bias = load i32, ptr addrspace(1) %slot
  %clamped = call i32 @llvm.smax.i32(i32 %bits, i32 %bias)
  %index = sub nsw i32 %clamped, %bias
  %bytes = shl nsw i32 %index, 3
  %cell = getelementptr inbounds i8, ptr addrspace(3) @table, i32 %bytes
  %before = load i32, ptr addrspace(3) %cell
  store i32 99, ptr addrspace(3) @table
  %after = load i32, ptr addrspace(3) %cell
  %change = sub i32 %after, %before
  %sum = add i32 %change, %index
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
