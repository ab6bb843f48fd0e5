; gpu: gfx1100
; engines: 22
; wrong: v_bfe_i32 v\d+, v\d+, 0, 8\s+(s_.*\s+)*global_store
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x i8], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i8, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x i8], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i8, ptr addrspace(1) %at.b
  %x = sext i8 %a to i32
  %y = sext i8 %b to i32
  %r = sdiv i32 %x, %y
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
