; gpu: gfx1100
; flag: --no-opt
; wrong: v_cmp_(lg|nlg)_f32\w* vcc_lo, 0x41300000
; right: ASMSTART
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load float, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load float, ptr addrspace(1) %at.b
  %is.other = fcmp one float %a, 11.0
  %step = select i1 %is.other, float 20.0, float 8.0
  %r = fadd float %step, 3.0
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
