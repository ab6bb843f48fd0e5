; gpu: gfx1100
; wrong: v_(dual_)?mov_b32\w* v\d+, 0x6f
; right: src_private_base
define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %offset) {
  %array = alloca [4 x i32], addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %array to ptr
  %p = getelementptr i8, ptr %flat, i64 %offset
  %is.private = call i1 @llvm.amdgcn.is.private(ptr %p)
  %kind = select i1 %is.private, i32 111, i32 0
  store i32 %kind, ptr addrspace(1) %out
  ret void
}
