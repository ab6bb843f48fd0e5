; gpu: gfx942
; engines:
; right: v_dot4_u32_u8
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [3 x i32], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i32, ptr addrspace(1) %at.a
  %at.b = getelementptr [3 x i32], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i32, ptr addrspace(1) %at.b
  %at.c = getelementptr [3 x i32], ptr addrspace(1) %in, i32 %id, i32 2
  %c = load i32, ptr addrspace(1) %at.c
  %w = and i32 %a, 255
  %x = and i32 %b, 255
  %y = lshr i32 %a, 24
  %z = lshr i32 %b, 24
  %one = mul i32 %w, %x
  %two = mul i32 %y, %z
  %part = add i32 %one, %c
  %r = add i32 %part, %two
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
