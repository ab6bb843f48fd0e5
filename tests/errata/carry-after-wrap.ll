; gpu: gfx942
; wrong: v_addc_co_u32\w* v\d+, vcc, v\d+, v\d+, vcc
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [4 x i32], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i32, ptr addrspace(1) %at.a
  %at.b = getelementptr [4 x i32], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i32, ptr addrspace(1) %at.b
  %at.c = getelementptr [4 x i32], ptr addrspace(1) %in, i32 %id, i32 2
  %c = load i32, ptr addrspace(1) %at.c
  %at.d = getelementptr [4 x i32], ptr addrspace(1) %in, i32 %id, i32 3
  %d = load i32, ptr addrspace(1) %at.d
  %low = call { i32, i1 } @llvm.uadd.with.overflow(i32 %c, i32 %d)
  %less = extractvalue { i32, i1 } %low, 1
  %bit = zext i1 %less to i32
  %sum = add i32 %a, %b
  %step = call { i32, i1 } @llvm.uadd.with.overflow(i32 %sum, i32 %bit)
  %total = extractvalue { i32, i1 } %step, 0
  %carry = extractvalue { i32, i1 } %step, 1
  %r = select i1 %carry, i32 77, i32 %total
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
