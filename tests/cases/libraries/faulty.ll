; wavesmith: compile --gpu gfx942 --link lib/rival.ll --link lib/unfinished.ll
; wavesmith: compile --gpu gfx942 --link lib/host.ll
; wavesmith: compile --gpu gfx942 --link lib/version-4.ll
define amdgpu_kernel void @idle() {
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}

; ---- results ----
; $ compile --gpu gfx942 --link lib/rival.ll --link lib/unfinished.ll
; exit 1
; error[parse-error]: in library 2: line 2, column 1: expected type
; $ compile --gpu gfx942 --link lib/host.ll
; exit 1
; error[wrong-triple]: in library 1: the module is for aarch64-unknown-linux-gnu, not amdgcn-amd-amdhsa: compile the source again for an AMD GPU
; $ compile --gpu gfx942 --link lib/version-4.ll
; exit 1
; error[library-link]: cannot link the libraries: linking module flags 'amdhsa_code_object_version': IDs have conflicting values: 'i32 400' from input, and 'i32 500' from input
