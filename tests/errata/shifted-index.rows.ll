; gpu: gfx942
; wrong: v_mov_b32_e32 v\d+, 0x1235
; right: ds_read_b32
; The term overflows only together with the size of a row.
@table = addrspace(3) global [8 x [64 x i32]] poison, align 16

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %date) {
  %clamped = call i32 @llvm.smax.i32(i32 %date, i32 20240101)
  %day = sub nsw i32 %clamped, 20240101
  %row = mul nsw i32 %day, 2
  %cell = getelementptr inbounds [64 x i32], ptr addrspace(3) @table, i32 %row
  store i32 4660, ptr addrspace(3) @table
  store i32 77, ptr addrspace(3) %cell
  %first = load i32, ptr addrspace(3) @table
  %next = add i32 %first, 1
  store i32 %next, ptr addrspace(1) %out
  %kept = getelementptr inbounds i8, ptr addrspace(1) %out, i64 8
  store i32 %day, ptr addrspace(1) %kept
  ret void
}
