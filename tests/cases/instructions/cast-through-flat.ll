; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @either(ptr addrspace(3) %tile, ptr addrspace(1) %out, i1 %near) {
  %a = addrspacecast ptr addrspace(3) %tile to ptr
  %b = addrspacecast ptr addrspace(1) %out to ptr
  %place = select i1 %near, ptr %a, ptr %b
  store i32 9, ptr %place
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; remark[flat-access]: an access in @either stays flat: the pointer is chosen at run time from different address spaces
;   causes: %place in @either is LDS or global
;   note: keep all that it reaches in one space, or load from both with safe indices and choose between the values; the optimiser merges `c ? a[i] : b[i]` into one flat load
; remark[low-occupancy]: the occupancy of @either, 8, does not count the LDS added at launch; more than 32768 bytes of it for each work-group lower it
;   note: --dynamic-lds gives its size
; kernel "either" for gfx942: wave64, 0 bytes of LDS
