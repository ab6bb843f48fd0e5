; wavesmith: analyze --gpu gfx90a --gpu gfx1100 --gpu gfx908
; The processor and its own features are set aside, so only the call counts.
define amdgpu_kernel void @matrix(ptr addrspace(1) %out, double %a) "target-cpu"="gfx90a" "target-features"="+gfx90a-insts,+mai-insts,+wavefrontsize64" {
  %d = call double @llvm.amdgcn.mfma.f64.4x4x4f64(double %a, double %a, double 0.0, i32 0, i32 0, i32 0)
  store double %d, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ analyze --gpu gfx90a --gpu gfx1100 --gpu gfx908
; exit 1
; error[illegal-intrinsic]: @matrix calls @llvm.amdgcn.mfma.f64.4x4x4f64(double, double, double, i32 0, i32 0, i32 0), which gfx1100 in wave32 cannot run: it lacks gfx90a-insts, which every GPU that can has; with these types and immediates it is legal in wave64 on gfx90a, gfx942, gfx950, gfx9-4-generic
; error[illegal-intrinsic]: @matrix calls @llvm.amdgcn.mfma.f64.4x4x4f64(double, double, double, i32 0, i32 0, i32 0), which gfx908 in wave64 cannot run: it lacks gfx90a-insts, which every GPU that can has; with these types and immediates it is legal in wave64 on gfx90a, gfx942, gfx950, gfx9-4-generic
