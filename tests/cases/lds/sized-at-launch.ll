; wavesmith: compile --gpu gfx1100
@dynamic = external addrspace(3) global [0 x i32]

define amdgpu_kernel void @stage() {
  store volatile i32 1, ptr addrspace(3) @dynamic
  ret void
}

; ---- results ----
; $ compile --gpu gfx1100
; exit 0
; remark[low-occupancy]: the occupancy of @stage, 16, does not count the LDS added at launch
;   note: --dynamic-lds gives its size
; kernel "stage" for gfx1100: wave32, 0 bytes of LDS
