; gpu: gfx1100
; wrong: v_mul_f16\w* v\d+.*-v\d+
; right: v_sub_f16
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x half], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load half, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x half], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load half, ptr addrspace(1) %at.b
  %negative = fsub half 0.0, %a
  %r = fmul half %negative, %b
  %to = getelementptr half, ptr addrspace(1) %out, i32 %id
  store half %r, ptr addrspace(1) %to
  ret void
}
