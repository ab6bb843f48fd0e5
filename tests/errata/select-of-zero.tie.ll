; gpu: gfx942
; flag: --no-opt
; wrong: v_max_f32
; right: v_cndmask
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %in, i32 %id
  %x = load float, ptr addrspace(1) %at
  %is.lost = fcmp ult float %x, 0.0
  %r = select i1 %is.lost, float 0.0, float %x
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
