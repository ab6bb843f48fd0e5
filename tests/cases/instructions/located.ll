; Debug information places a finding in the source.
; wavesmith: compile --gpu gfx942
; wavesmith: compile --gpu gfx942 --strip-debug
define amdgpu_kernel void @confuse(ptr addrspace(5) %slot) !dbg !3 {
  %global = addrspacecast ptr addrspace(5) %slot to ptr addrspace(1), !dbg !4
  store i8 0, ptr addrspace(1) %global
  ret void
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "confuse.hip", directory: "")
!3 = distinct !DISubprogram(name: "confuse", file: !2, line: 10, type: !5, unit: !1, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 12, column: 7, scope: !3)
!5 = !DISubroutineType(types: !{})

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[address-space] at confuse.hip:12:7: @confuse has an addrspacecast from addrspace(5) to addrspace(1), but no address is in both private and global memory
; $ compile --gpu gfx942 --strip-debug
; exit 1
; error[address-space]: @confuse has an addrspacecast from addrspace(5) to addrspace(1), but no address is in both private and global memory
