; A call that a constant rules out needs no definition, at any level.
; wavesmith: compile --gpu gfx942 -O0
; wavesmith: compile --gpu gfx942 --no-opt
; wavesmith: compile --gpu gfx942
@tracing = internal addrspace(4) constant i1 false

define amdgpu_kernel void @quiet() {
  %on = load i1, ptr addrspace(4) @tracing
  br i1 %on, label %trace, label %done
trace:
  call void @write_trace()
  br label %done
done:
  ret void
}

declare void @write_trace()

; ---- results ----
; $ compile --gpu gfx942 -O0
; exit 0
; kernel "quiet" for gfx942: wave64, 0 bytes of LDS
; $ compile --gpu gfx942 --no-opt
; exit 0
; kernel "quiet" for gfx942: wave64, 0 bytes of LDS
; $ compile --gpu gfx942
; exit 0
; kernel "quiet" for gfx942: wave64, 0 bytes of LDS
