; gpu: gfx1100
; wrong: global_load.*\s+(s_.*\s+)*v_mad_u64_u32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i64, ptr addrspace(1) %at.a
  %at.b = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i64, ptr addrspace(1) %at.b
  %at.c = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %id, i32 2
  %c = load i64, ptr addrspace(1) %at.c
  %x = and i64 %a, 16777215
  %y = and i64 %b, 16777215
  %product = mul i64 %x, %y
  %r = add i64 %c, %product
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %id
  store i64 %r, ptr addrspace(1) %to
  ret void
}
