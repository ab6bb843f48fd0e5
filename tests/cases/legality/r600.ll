; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %id = call i32 @llvm.r600.read.tidig.x()
  store i32 %id, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[illegal-intrinsic]: @k calls @llvm.r600.read.tidig.x(), which gfx942 in wave64 cannot run: it is for R600 GPUs, which came before GCN
;   note: use the llvm.amdgcn.* intrinsic, such as llvm.amdgcn.workitem.id.x; sizes are behind llvm.amdgcn.dispatch.ptr
