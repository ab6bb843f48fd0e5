; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @idle() {
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", !"latest"}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[code-object-version]: unsupported code object version: the module flag amdhsa_code_object_version is not a number, and must be 400, 500 or 600
