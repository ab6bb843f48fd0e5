; gpu: gfx1100
; wrong: v_(dual_)?mov_b32\w* v\d+, 0x6f
; right: src_shared_base
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %s = call i1 @llvm.amdgcn.is.shared(ptr getelementptr (i8, ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 -8), i64 4))
  %kind = select i1 %s, i32 111, i32 0
  store i32 %kind, ptr addrspace(1) %out
  ret void
}
