; gpu: gfx1100
; engines:
; wrong: ASMSTART|src_shared_base
; right: v_(dual_)?mov_b32\w* v\d+, 0x6f
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %any) {
  %index = and i32 %any, 63
  %p = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 %index
  %is.shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
  %kind = select i1 %is.shared, i32 111, i32 0
  store i32 %kind, ptr addrspace(1) %out
  ret void
}
