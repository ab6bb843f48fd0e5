; gpu: gfx1100
; wrong: s_subb_u32 s\d+, s5, s5
; right: global_store_b64
@tile = internal addrspace(3) global [64 x i32] poison

define internal ptr @cell(i64 %offset) {
  store i32 0, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  %p = getelementptr i8, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %offset
  %q = getelementptr i8, ptr %p, i64 8
  store volatile i32 1, ptr %q
  ret ptr %p
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %offset) {
  %p = call ptr @cell(i64 %offset)
  %end = ptrtoint ptr %p to i64
  %distance = sub i64 %end, ptrtoint (ptr addrspacecast (ptr addrspace(3) @tile to ptr) to i64)
  store i64 %distance, ptr addrspace(1) %out
  ret void
}
