; wavesmith: compile --gpu gfx1201 --emit asm
; show: ttmp7
; The claim is true, but LLVM would then leave the bits of Z in Y.
define amdgpu_kernel void @row(ptr addrspace(1) %out) "amdgpu-no-workgroup-id-z" {
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  store i32 %y, ptr addrspace(1) %out
  ret void
}
