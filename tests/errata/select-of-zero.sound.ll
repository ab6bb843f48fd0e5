; gpu: gfx942
; engines:
; right: v_max_f32\w* v\d+, 0, v
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %in, i32 %id
  %x = load float, ptr addrspace(1) %at
  %is.positive = fcmp ogt float %x, 0.0
  %r = select i1 %is.positive, float %x, float 0.0
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
