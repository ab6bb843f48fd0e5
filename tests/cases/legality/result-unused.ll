; wavesmith: compile --gpu gfx908
; gfx908 has this atomic, but not the form that returns the old value.
define amdgpu_kernel void @accumulate(ptr addrspace(8) %buffer, float %x) {
  %old = call float @llvm.amdgcn.raw.ptr.buffer.atomic.fadd.f32(float %x, ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)
  ret void
}

; ---- results ----
; $ compile --gpu gfx908
; exit 0
; kernel "accumulate" for gfx908: wave64, 0 bytes of LDS
