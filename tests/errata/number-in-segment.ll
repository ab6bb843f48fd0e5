; gpu: gfx1100
; wrong: ds_store
; right: flat_store_b32
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(i1 %is.near) {
  %p = select i1 %is.near, ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr inttoptr (i64 4096 to ptr)
  store i32 1, ptr %p
  ret void
}
