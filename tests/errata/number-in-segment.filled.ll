; gpu: gfx942
; wrong: ds_write
; right: flat_store_dword
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(i1 %is.near) {
entry:
  %slot = alloca [2 x ptr], addrspace(5)
  call void @llvm.memset.p5.i64(ptr addrspace(5) %slot, i8 1, i64 16, i1 false)
  br i1 %is.near, label %near, label %end
near:
  store ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr addrspace(5) %slot
  br label %end
end:
  %p = load ptr, ptr addrspace(5) %slot
  store i32 1, ptr %p
  ret void
}
