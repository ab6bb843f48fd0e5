; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @idle() {
  ret void
}

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "idle.c", directory: "")

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; warning[invalid-ir]: debug information is ignored: the module has no "Debug Info Version" flag that this LLVM reads
; kernel "idle" for gfx942: wave64, 0 bytes of LDS
