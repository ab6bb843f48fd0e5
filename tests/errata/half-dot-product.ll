; gpu: gfx90a
; wrong: v_dot2
; right: v_fma_mix_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, float %start) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x <2 x half>], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load <2 x half>, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x <2 x half>], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load <2 x half>, ptr addrspace(1) %at.b
  %a0 = extractelement <2 x half> %a, i32 0
  %wide.a0 = fpext half %a0 to float
  %a1 = extractelement <2 x half> %a, i32 1
  %wide.a1 = fpext half %a1 to float
  %b0 = extractelement <2 x half> %b, i32 0
  %wide.b0 = fpext half %b0 to float
  %b1 = extractelement <2 x half> %b, i32 1
  %wide.b1 = fpext half %b1 to float
  %part = call contract float @llvm.fma(float %wide.a0, float %wide.b0, float %start)
  %r = call contract float @llvm.fma(float %wide.a1, float %wide.b1, float %part)
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
