; wavesmith: compile --gpu gfx1030
; wavesmith: analyze --gpu gfx1030
define amdgpu_kernel void @matrix(ptr addrspace(1) %out, float %a) {
  %d = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %a, float %a, <16 x float> zeroinitializer, i32 0, i32 0, i32 0)
  store <16 x float> %d, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @eight_bits(ptr addrspace(1) %out) "target-features"="+fp8-insts" {
  store i32 1, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx1030
; exit 1
; error[illegal-intrinsic]: @matrix calls @llvm.amdgcn.mfma.f32.32x32x2f32(float, float, <16 x float>, i32 0, i32 0, i32 0), which gfx1030 in wave32 cannot run: it lacks dot3-insts, dot4-insts, mai-insts, which every GPU that can has; with these types and immediates it is legal in wave64 on gfx908, gfx90a, gfx942, gfx950, gfx9-4-generic
; error[illegal-feature]: @eight_bits needs fp8-insts, which gfx1030 lacks; it is legal on gfx942, gfx950
; $ analyze --gpu gfx1030
; exit 1
; error[illegal-feature]: @eight_bits needs fp8-insts, which gfx1030 lacks; it is legal on gfx942, gfx950
; error[illegal-intrinsic]: @matrix calls @llvm.amdgcn.mfma.f32.32x32x2f32(float, float, <16 x float>, i32 0, i32 0, i32 0), which gfx1030 in wave32 cannot run: it lacks dot3-insts, dot4-insts, mai-insts, which every GPU that can has; with these types and immediates it is legal in wave64 on gfx908, gfx90a, gfx942, gfx950, gfx9-4-generic
