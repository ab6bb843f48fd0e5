; gpu: gfx942
; wrong: v_add_f32.* clamp
; right: v_max_f32.* clamp
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load float, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load float, ptr addrspace(1) %at.b
  %sum = fadd float %a, %b
  %size = call float @llvm.fabs(float %sum)
  %larger = call float @llvm.maxnum(float %sum, float %size)
  %r = call float @llvm.amdgcn.fmed3(float %larger, float 0.0, float 1.0)
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
