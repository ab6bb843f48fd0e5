; wavesmith: compile --gpu gfx942
target triple = "riscv64-unknown-elf"

define void @idle() {
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[wrong-triple]: the module is for riscv64-unknown-elf, not amdgcn-amd-amdhsa: compile the source again for an AMD GPU
