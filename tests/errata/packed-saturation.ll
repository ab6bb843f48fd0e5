; gpu: gfx1201 -O0
; wrong: v_mov_b16\w* .*\s+(s_.*\s+)*v_cvt_pk_[iu]16_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x float>, ptr addrspace(1) %in, i32 %id
  %samples = load <4 x float>, ptr addrspace(1) %at
  %short = call <4 x i16> @llvm.fptosi.sat(<4 x float> %samples)
  store <4 x i16> %short, ptr addrspace(1) %out
  ret void
}
