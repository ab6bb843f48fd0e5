; wavesmith: compile --gpu gfx900
define amdgpu_kernel void @idle() {
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 200}

; ---- results ----
; $ compile --gpu gfx900
; exit 1
; error[code-object-version]: unsupported code object version: the module flag amdhsa_code_object_version is 200, and must be 400, 500 or 600
