; gpu: gfx1100
; wrong: v_cmp_(lg|nlg)_f32.*\s+(s_.*\s+)*v_cndmask_b32\w* v\d+, v\d+, v\d+
; right: ASMSTART
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load float, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load float, ptr addrspace(1) %at.b
  %is.unset = fcmp ueq float %a, 9999.0
  %r = select i1 %is.unset, float 9999.0, float %b
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
