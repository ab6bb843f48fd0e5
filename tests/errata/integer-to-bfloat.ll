; gpu: gfx950
; wrong: global_load.*\s+(s_.*\s+)*v_cvt_f32_i32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %sum = load i32, ptr addrspace(1) %at
  %brief = sitofp i32 %sum to bfloat
  store bfloat %brief, ptr addrspace(1) %at
  ret void
}
