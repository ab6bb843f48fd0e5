; wavesmith: compile --gpu gfx942
; wavesmith: compile --gpu gfx950
; Both GPUs have the intrinsic, but only one has it for 16 bytes.
define amdgpu_kernel void @stage(ptr addrspace(1) %from, ptr addrspace(3) %to) {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 16, i32 0, i32 0)
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[illegal-intrinsic]: @stage calls @llvm.amdgcn.global.load.lds(ptr addrspace(1), ptr addrspace(3), i32 16, i32 0, i32 0), which gfx942 in wave64 cannot run: it lacks gfx950-insts, which every GPU that can has; with these types and immediates it is legal in wave64 on gfx950
; $ compile --gpu gfx950
; exit 0
; remark[low-occupancy]: the occupancy of @stage, 8, does not count the LDS added at launch; more than 81920 bytes of it for each work-group lower it
;   note: --dynamic-lds gives its size
; kernel "stage" for gfx950: wave64, 0 bytes of LDS
