; wavesmith: analyze --gpu gfx1030 --no-opt
target triple = "amdgcn-amd-amdpal"

define amdgpu_ps float @shade(i32 inreg %m0, float %i) {
  %live = call i1 @llvm.amdgcn.live.mask()
  %u = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %m0)
  %v = call float @llvm.amdgcn.fract.f32(float %u)
  %colour = select i1 %live, float %v, float 0.0
  ret float %colour
}

; ---- results ----
; $ analyze --gpu gfx1030 --no-opt
; exit 0
