; gpu: gfx942
; wrong: v_dot4
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %limit, i32 %more) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr [64 x i8], ptr addrspace(1) %in, i32 %id, i32 0
  %a.byte = load volatile i8, ptr addrspace(1) %a.at
  %a = zext i8 %a.byte to i32
  %b.at = getelementptr [64 x i8], ptr addrspace(1) %in, i32 %id, i32 12
  %b.byte = load volatile i8, ptr addrspace(1) %b.at
  %b = zext i8 %b.byte to i32
  %c.at = getelementptr [64 x i8], ptr addrspace(1) %in, i32 %id, i32 24
  %c.byte = load volatile i8, ptr addrspace(1) %c.at
  %c = zext i8 %c.byte to i32
  %d.at = getelementptr [64 x i8], ptr addrspace(1) %in, i32 %id, i32 36
  %d.byte = load volatile i8, ptr addrspace(1) %d.at
  %d = zext i8 %d.byte to i32
  %is.large = icmp sgt i32 %id, %limit
  %bit = sext i1 %is.large to i32
  %one = mul i32 %a, %b
  %two = mul i32 %c, %d
  %part = add i32 %one, %bit
  %r = add i32 %part, %two
  store i32 %r, ptr addrspace(1) %out
  ret void
}
