; wavesmith: compile --gpu gfx906
; wavesmith: compile --gpu gfx942 -O0
define internal void @callee() noinline {
  call void asm sideeffect "", "~{v35}"()
  ret void
}

define amdgpu_kernel void @calls() "amdgpu-num-vgpr"="16" "amdgpu-flat-work-group-size"="1,64" {
  call void @callee()
  ret void
}

define amdgpu_kernel void @names() "amdgpu-num-vgpr"="16" "amdgpu-num-sgpr"="32" "amdgpu-flat-work-group-size"="1,64" {
  call void asm sideeffect "", "~{v40},~{s50}"()
  ret void
}

define amdgpu_kernel void @keeps() "amdgpu-num-vgpr"="16" "amdgpu-flat-work-group-size"="1,64" {
  call void asm sideeffect "", "~{v15}"()
  ret void
}

; ---- results ----
; $ compile --gpu gfx906
; exit 0
; warning[register-limit]: @names uses 41 VGPRs, above its limit of 16
;   note: LLVM cannot keep to a limit where assembly names a register, a callee is defined elsewhere, a callee's VGPRs come on top of AGPRs, or an array is moved to LDS
; warning[register-limit]: @names uses 55 SGPRs, above its limit of 32
;   note: LLVM cannot keep to a limit where assembly names a register, a callee is defined elsewhere, a callee's VGPRs come on top of AGPRs, or an array is moved to LDS
; remark[low-occupancy]: @names has an occupancy of 5 of 10 waves; 40 VGPRs in place of 41 would give 6
;   note: cap its VGPRs with "amdgpu-num-vgpr"="40"; it may spill, and to see how much, run wavesmith tune FILE --gpu gfx906 --kernel names
; remark[register-limit]: @calls uses 36 VGPRs, above its limit of 16
;   causes: the limit was raised to 40, which a call needs unless it is inlined
; kernel "calls" for gfx906: wave64, 0 bytes of LDS
; kernel "names" for gfx906: wave64, 0 bytes of LDS
; kernel "keeps" for gfx906: wave64, 0 bytes of LDS
; $ compile --gpu gfx942 -O0
; exit 0
; warning[register-limit]: @names uses 41 VGPRs, above its limit of 32
;   note: LLVM cannot keep to a limit where assembly names a register, a callee is defined elsewhere, a callee's VGPRs come on top of AGPRs, or an array is moved to LDS
; warning[register-limit]: @names uses 57 SGPRs, above its limit of 32
;   note: LLVM cannot keep to a limit where assembly names a register, a callee is defined elsewhere, a callee's VGPRs come on top of AGPRs, or an array is moved to LDS
; remark[register-limit]: @calls uses 36 VGPRs, above its limit of 32
;   causes: the limit was doubled to 32, as AGPRs are counted in; raised to 80, which a call needs unless it is inlined
; kernel "calls" for gfx942: wave64, 0 bytes of LDS
; kernel "names" for gfx942: wave64, 0 bytes of LDS
; kernel "keeps" for gfx942: wave64, 0 bytes of LDS
