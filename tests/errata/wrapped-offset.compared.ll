; gpu: gfx942
; wrong: s_lshl_b32 .*\s+s_cmp_eq_u64
; right: v_lshl_add_u64
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr %other, i32 %previous) {
  %index = add nsw i32 %previous, 1
  %wide = sext i32 %index to i64
  %cell = getelementptr inbounds i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %wide
  store i32 1, ptr %cell
  %next = getelementptr inbounds i32, ptr %other, i64 1
  %is.same = icmp eq ptr %cell, %next
  store i1 %is.same, ptr addrspace(1) %out
  ret void
}
