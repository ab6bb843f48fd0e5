; gpu: gfx942
; engines: 22
; wrong: v_trunc_f32
; right: v_mul_hi_u32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x i32], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i32, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x i32], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i32, ptr addrspace(1) %at.b
  %x = lshr i32 %a, 9
  %y = lshr i32 %b, 9
  %r = udiv i32 %x, %y
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
