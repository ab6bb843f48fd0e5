; wavesmith: compile --gpu gfx942 --code-object-version 4
; wavesmith: compile --gpu gfx942 --code-object-version 6
; wavesmith: compile --gpu gfx9-generic
define amdgpu_kernel void @idle() {
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 400}

; ---- results ----
; $ compile --gpu gfx942 --code-object-version 4
; exit 0
; kernel "idle" for gfx942: wave64, 0 bytes of LDS
; $ compile --gpu gfx942 --code-object-version 6
; exit 1
; error[code-object-version]: the request asks for code object version 6, but the module was built for version 4
; $ compile --gpu gfx9-generic
; exit 1
; error[code-object-version]: gfx9-generic needs code object version 6, not 4
