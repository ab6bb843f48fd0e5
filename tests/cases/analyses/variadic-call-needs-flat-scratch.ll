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
