; gpu: gfx1100 -O0
; wrong: v_mov_b16
; right: v_perm_b32
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i64, ptr addrspace(1) %data, i32 %id
  %a = load i64, ptr addrspace(1) %at
  %r = call i64 @llvm.bswap(i64 %a)
  store i64 %r, ptr addrspace(1) %at
  ret void
}
