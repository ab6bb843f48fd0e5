; gpu: gfx942 -O0
; wrong: v_mad_u64_u32
; right: v_mul_(lo_u32|u32_u24)
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i16, ptr addrspace(1) %data, i32 %id
  %a = load i16, ptr addrspace(1) %at
  %both = call { i16, i1 } @llvm.umul.with.overflow(i16 %a, i16 11)
  %flag = extractvalue { i16, i1 } %both, 1
  %r = zext i1 %flag to i16
  store i16 %r, ptr addrspace(1) %at
  ret void
}
