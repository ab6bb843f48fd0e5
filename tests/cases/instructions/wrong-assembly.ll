; wavesmith: compile --gpu gfx1100
define amdgpu_kernel void @pause() {
  call void asm sideeffect "s_doze 3", ""()
  ret void
}

; ---- results ----
; $ compile --gpu gfx1100
; exit 1
; error[llvm]: <inline asm>:1:2: invalid instruction
;             s_doze 3
;             ^
