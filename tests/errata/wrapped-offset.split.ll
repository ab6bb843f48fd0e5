; gpu: gfx942
; wrong: s_addc_u32
; right: s_lshl2_add_u32 s\d+, s\d+, 4
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %previous) {
  %index = add nsw i32 %previous, 1
  %wide = sext i32 %index to i64
  %cell = getelementptr inbounds i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %wide
  store ptr %cell, ptr addrspace(1) %out
  ret void
}
