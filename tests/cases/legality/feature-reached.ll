; wavesmith: compile --gpu gfx900
; wavesmith: compile --gpu gfx906
; The dot instructions came in the middle of GFX9.
define internal i32 @dot(i32 %a, i32 %b) noinline "target-features"="+dot1-insts" {
  %sum = call i32 @llvm.amdgcn.sdot4(i32 %a, i32 %b, i32 0, i1 false)
  ret i32 %sum
}

define internal i32 @square(i32 %a) noinline {
  %sum = call i32 @dot(i32 %a, i32 %a)
  ret i32 %sum
}

define amdgpu_kernel void @norm(ptr addrspace(1) %out, i32 %a) {
  %sum = call i32 @square(i32 %a)
  store i32 %sum, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx900
; exit 1
; error[illegal-feature]: @dot (@norm -> @square -> @dot) needs dot1-insts, which gfx900 lacks; it is legal on gfx906, gfx908, gfx90a, gfx942, gfx950, gfx1011, gfx1012, gfx1030, gfx1031, gfx1032, gfx1033, gfx1034, gfx1035, gfx1036, gfx10-3-generic, gfx9-4-generic
; $ compile --gpu gfx906
; exit 0
; kernel "norm" for gfx906: wave64, 0 bytes of LDS
