; gpu: gfx942
; wrong: v_sub_f32\w* v\d+, -v\d+
; right: v_add_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load float, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load float, ptr addrspace(1) %at.b
  %sum = fadd float %a, %b
  %negative = fneg nsz float %sum
  store float %negative, ptr addrspace(1) %at.a
  %r = fmul float %sum, %b
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
