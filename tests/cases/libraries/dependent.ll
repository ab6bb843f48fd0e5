; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @idle() {
  ret void
}

!llvm.dependent-libraries = !{!0}
!0 = !{!"m"}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[file-access]: the module names dependent libraries (!llvm.dependent-libraries), but the server opens no files for a request; send them with --link instead
