; wavesmith: compile --gpu gfx1100 --no-opt
; LLVM selects this call only if its second operand is a constant.
define amdgpu_kernel void @vote(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %is.low = icmp ult i32 %id, 7
  %mask = call i32 @llvm.amdgcn.icmp.i32.i1(i1 %is.low, i1 false, i32 33)
  store i32 %mask, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx1100 --no-opt
; exit 0
; kernel "vote" for gfx1100: wave32, 0 bytes of LDS
