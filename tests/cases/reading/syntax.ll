; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @typo(ptr addrspace(1) %out) {
  stoer i32 1, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[parse-error] at :3:3: line 3, column 3: expected instruction opcode
;   note: stoer i32 1, ptr addrspace(1) %out
