; gpu: gfx942
; wrong: v_dot4
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [4 x i8], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i8, ptr addrspace(1) %at.a
  %at.b = getelementptr [4 x i8], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i8, ptr addrspace(1) %at.b
  %at.c = getelementptr [4 x i8], ptr addrspace(1) %in, i32 %id, i32 2
  %c = load i8, ptr addrspace(1) %at.c
  %at.d = getelementptr [4 x i8], ptr addrspace(1) %in, i32 %id, i32 3
  %d = load i8, ptr addrspace(1) %at.d
  %w = zext i8 %a to i32
  %x = zext i8 %b to i32
  %y = zext i8 %c to i32
  %z = zext i8 %d to i32
  %front = mul i32 %w, %x
  %back = mul i32 %y, %z
  %faded = lshr i32 %back, 3
  %r = add i32 %front, %faded
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
