; gpu: gfx90a
; wrong: v_add_u32_sdwa .*sext\(
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %short = trunc i32 %x to i16
  %high = ashr i16 %short, 8
  %wide = zext i16 %high to i32
  %r = add i32 %wide, %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
