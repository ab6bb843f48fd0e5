; gpu: gfx1100
; engines: 22
; wrong: v_trunc_f32
; right: v_mul_hi_u32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x i24], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i24, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x i24], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i24, ptr addrspace(1) %at.b
  %r = udiv i24 %a, %b
  %to = getelementptr i24, ptr addrspace(1) %out, i32 %id
  store i24 %r, ptr addrspace(1) %to
  ret void
}
