; wavesmith: compile --gpu gfx900 -O0 --emit asm
; show: .amdhsa_user_sgpr_flat_scratch_init
; The back end passes the variable arguments through a flat pointer to the stack.
define internal void @ignore(...) {
  ret void
}

define amdgpu_kernel void @log(i64 %value) "amdgpu-no-flat-scratch-init" {
  call void (...) @ignore(i64 %value)
  ret void
}

; ---- results ----
; $ compile --gpu gfx900 -O0 --emit asm
; exit 0
; warning[attribute-corrected]: kernel @log claims "amdgpu-no-flat-scratch-init", but kernel @log calls @ignore, which takes a flat pointer to its variable arguments; the attribute was removed
; kernel "log" for gfx900: wave64, 0 bytes of LDS, scratch
; | .amdhsa_user_sgpr_flat_scratch_init 1
