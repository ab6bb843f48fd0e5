; gpu: gfx1100
; wrong: rev\w*_dpp
; right: v_mov_b32_dpp
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x i64], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i64, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x i64], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i64, ptr addrspace(1) %at.b
  %moved = call i64 @llvm.amdgcn.update.dpp(i64 poison, i64 %b, i32 273, i32 15, i32 15, i1 true)
  %r = sub i64 %a, %moved
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %id
  store i64 %r, ptr addrspace(1) %to
  ret void
}
