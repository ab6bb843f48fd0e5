; wavesmith: compile --gpu gfx950
; wavesmith: compile --gpu gfx942
@tile = addrspace(3) global [20000 x float] poison

define amdgpu_kernel void @stage(i32 %i) {
  %place = getelementptr float, ptr addrspace(3) @tile, i32 %i
  store volatile float 1.0, ptr addrspace(3) %place
  ret void
}

; ---- results ----
; $ compile --gpu gfx950
; exit 0
; kernel "stage" for gfx950: wave64, 80000 bytes of LDS
; $ compile --gpu gfx942
; exit 1
; error[lds-limit]: @stage needs 80000 bytes of LDS, but gfx942 has 65536: @tile (80000)
