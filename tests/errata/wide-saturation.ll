; gpu: gfx1100
; wrong: v_cvt_i32_f32
; right: v_floor_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr bfloat, ptr addrspace(1) %in, i32 %id
  %a = load bfloat, ptr addrspace(1) %at.a
  %r = call i64 @llvm.fptosi.sat(bfloat %a)
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %id
  store i64 %r, ptr addrspace(1) %to
  ret void
}
