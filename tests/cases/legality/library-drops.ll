; wavesmith: compile --gpu gfx803 -O0 --emit llvm --open-world
; show: define
define i32 @packed_dot(i32 %a) {
  %sum = call i32 @llvm.amdgcn.udot4(i32 %a, i32 %a, i32 0, i1 false)
  ret i32 %sum
}

define i32 @uses_packed_dot(i32 %a) {
  %sum = call i32 @packed_dot(i32 %a)
  ret i32 %sum
}

define void @wave32_only() "target-features"="+wavefrontsize32" {
  ret void
}

define i32 @portable(i32 %a) {
  ret i32 %a
}

; ---- results ----
; $ compile --gpu gfx803 -O0 --emit llvm --open-world
; exit 0
; remark[function-dropped]: dropped @wave32_only, which no kernel reaches: it needs wavefrontsize32, which gfx803 lacks
; remark[function-dropped]: dropped @packed_dot, which no kernel reaches: it calls @llvm.amdgcn.udot4(i32, i32, i32, i1 0), which gfx803 in wave64 cannot run
; remark[function-dropped]: dropped @uses_packed_dot, which no kernel reaches: it uses @packed_dot, which was dropped
; | define i32 @portable(i32 %a) #0 {
