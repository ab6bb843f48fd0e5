; wavesmith: analyze --gpu gfx942
; Knowing %eps leaves its divisor unknown.
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %count, float %eps) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x = uitofp i32 %id to float
  %mean = fdiv float %x, %count
  %padded = fadd float %x, %eps
  %result = fdiv float %mean, %padded
  store float %result, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ analyze --gpu gfx942
; exit 0
; remark[worth-specializing]: @k has 1 argument that is worth specialising
;   note: argument 1 (%count) divides
