; gpu: gfx942
; wrong: s_cselect_b32 .*\s+s_add_u32 s\d+, s\d+, 4
; right: s_lshl2_add_u32 s\d+, s\d+, 4
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %image, i32 %previous, i64 %start, i1 %is.inside) {
  %index = add nsw i32 %previous, 1
  %wide = sext i32 %index to i64
  %pixel = add nsw i64 %start, 1
  %far = addrspacecast ptr addrspace(1) %image to ptr
  %near.cell = getelementptr inbounds i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %wide
  %far.cell = getelementptr inbounds i32, ptr %far, i64 %pixel
  %cell = select i1 %is.inside, ptr %near.cell, ptr %far.cell
  store i32 1, ptr %cell
  ret void
}
