; gpu: gfx1250
; wrong: v_fma\w*_(f32|mix)\w* .*\s+(s_.*\s+)*(v_cvt_pk_bf16_f32|global_store_b16)
; right: v_cmp_lg_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out, bfloat %a, bfloat %b, bfloat %c) {
  %x = bitcast bfloat %a to <1 x bfloat>
  %y = bitcast bfloat %b to <1 x bfloat>
  %z = bitcast bfloat %c to <1 x bfloat>
  %sum = call <1 x bfloat> @llvm.fma(<1 x bfloat> %x, <1 x bfloat> %y, <1 x bfloat> %z)
  store <1 x bfloat> %sum, ptr addrspace(1) %out
  ret void
}
