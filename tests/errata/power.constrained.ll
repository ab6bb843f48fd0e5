; gpu: gfx1100
; wrong: v_log_f32\w* v\d+, v\d+\s[^|]*v_mul_dx9_zero
; right: v_bfi_b32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) strictfp {
  %id = call i32 @llvm.amdgcn.workitem.id.x() strictfp
  %at.a = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load float, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load float, ptr addrspace(1) %at.b
  %r = call float @llvm.experimental.constrained.pow(float %a, float %b, metadata !"round.tonearest", metadata !"fpexcept.ignore") strictfp
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
