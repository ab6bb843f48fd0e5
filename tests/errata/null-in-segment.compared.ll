; gpu: gfx1100
; wrong: v_(dual_)?mov_b32\w* v\d+, 0x6f
; right: s_cselect_b32 s\d+, (0x6f, 0|0, 0x6f)
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr %p) {
  %none = icmp eq ptr %p, null
  %q = select i1 %none, ptr %p, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  %s = call i1 @llvm.amdgcn.is.shared(ptr %q)
  %kind = select i1 %s, i32 111, i32 0
  store i32 %kind, ptr addrspace(1) %out
  ret void
}
