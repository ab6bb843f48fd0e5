; gpu: gfx942
; wrong: v_mov_b32_e32 v\d+, 0x1235
; right: global_load_dword
; The bits of a double, as an index into global memory.
define amdgpu_kernel void @k(ptr addrspace(1) %table, ptr addrspace(1) %out, i64 %bits) {
  %clamped = call i64 @llvm.smax.i64(i64 %bits, i64 4841369599423283200)
  %index = add nsw i64 %clamped, -4841369599423283200
  %bytes = shl nsw i64 %index, 4
  %cell = getelementptr inbounds i8, ptr addrspace(1) %table, i64 %bytes
  store i32 4660, ptr addrspace(1) %table
  store i32 77, ptr addrspace(1) %cell
  %first = load i32, ptr addrspace(1) %table
  %next = add i32 %first, 1
  store i32 %next, ptr addrspace(1) %out
  %kept = getelementptr inbounds i8, ptr addrspace(1) %out, i64 8
  store i64 %index, ptr addrspace(1) %kept
  ret void
}
