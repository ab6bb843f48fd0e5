; gpu: gfx942
; wrong: v_cvt_f32_f16.*\s+([sv]_(mov|nop|lshl).*\s+)*v_cvt_u32_f32
; right: v_floor_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr half, ptr addrspace(1) %in, i32 %id
  %a = load half, ptr addrspace(1) %at.a
  %r = call i64 @llvm.fptoui.sat(half %a)
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %id
  store i64 %r, ptr addrspace(1) %to
  ret void
}
