; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @meet() {
  call void @llvm.amdgcn.s.barier()
  ret void
}

declare void @llvm.amdgcn.s.barier()

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[unknown-intrinsic]: @llvm.amdgcn.s.barier is no intrinsic that this LLVM knows (@meet -> @llvm.amdgcn.s.barier)
