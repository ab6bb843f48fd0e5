; gpu: gfx942
; engines:
; right: v_exp_f32\w* v\d+, -v\d+
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr float, ptr addrspace(1) %in, i32 %id
  %a = load float, ptr addrspace(1) %at.a
  %negative = fsub float 0.0, %a
  %r = call float @llvm.amdgcn.exp2(float %negative)
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
