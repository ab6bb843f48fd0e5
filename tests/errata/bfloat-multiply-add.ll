; gpu: gfx950
; wrong: v_fmac?_f32.*\s+(s_nop.*\s+)?v_cvt_pk_bf16_f32
; right: v_cmp_lg_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out, bfloat %a, bfloat %b, bfloat %c) {
  ; 1.5 * 1.0234375 lies in the middle between two bfloats, so the least addend must decide.
  %sum = call bfloat @llvm.fma(bfloat %a, bfloat %b, bfloat %c)
  store bfloat %sum, ptr addrspace(1) %out
  ret void
}
