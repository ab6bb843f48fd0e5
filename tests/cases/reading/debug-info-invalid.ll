; wavesmith: compile --gpu gfx942
; wavesmith: compile --gpu gfx942 --strip-debug
define amdgpu_kernel void @idle() !dbg !1 {
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DISubprogram(name: "idle", spFlags: DISPFlagDefinition)

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; warning[invalid-ir]: invalid debug information is ignored: subprogram definitions must have a compile unit
;     !1 = distinct !DISubprogram(name: "idle", scope: null, spFlags: DISPFlagDefinition)
; kernel "idle" for gfx942: wave64, 0 bytes of LDS
; $ compile --gpu gfx942 --strip-debug
; exit 0
; kernel "idle" for gfx942: wave64, 0 bytes of LDS
