; gpu: gfx942
; wrong: v_min_f32
; right: v_cndmask
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %in, i32 %id
  %x = load float, ptr addrspace(1) %at
  %is.negative = fcmp olt float %x, 0.0
  %r = select i1 %is.negative, float %x, float 0.0
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
