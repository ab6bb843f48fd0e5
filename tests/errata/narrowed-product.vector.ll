; gpu: gfx1201
; wrong: v_fma_mix(lo|hi)_b?f16 .*, 0\b
; right: v_fma_mixhi_f16 .*, s\d+
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x <2 x float>], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load <2 x float>, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x <2 x float>], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load <2 x float>, ptr addrspace(1) %at.b
  %product = fmul <2 x float> %a, %b
  %r = fptrunc <2 x float> %product to <2 x half>
  %to = getelementptr <2 x half>, ptr addrspace(1) %out, i32 %id
  store <2 x half> %r, ptr addrspace(1) %to
  ret void
}
