; gpu: gfx1100
; engines: 22
; wrong: v_ashrrev_i32\w* v\d+, 31, v\d+\s+global_store_b64
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x i32], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i32, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x i32], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i32, ptr addrspace(1) %at.b
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %r = sdiv i64 %x, %y
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %id
  store i64 %r, ptr addrspace(1) %to
  ret void
}
