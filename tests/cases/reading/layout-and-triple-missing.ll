; wavesmith: compile --gpu gfx942 --emit llvm
; show: target triple
; show: store
define amdgpu_kernel void @measure(ptr addrspace(1) %out) {
  %end = getelementptr ptr addrspace(3), ptr null, i32 1
  %size = ptrtoint ptr %end to i64
  store i64 %size, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 --emit llvm
; exit 0
; kernel "measure" for gfx942: wave64, 0 bytes of LDS
; | target triple = "amdgcn-amd-amdhsa"
; | store i64 4, ptr addrspace(1) %out, align 8
