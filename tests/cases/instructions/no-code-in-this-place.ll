; The code generator fails on a function as a whole, a scope, an exponent and a foreign intrinsic.
; wavesmith: compile --gpu gfx942
define internal preserve_mostcc void @save(ptr addrspace(1) %out, i16 %x) noinline optnone {
  %y = mul i16 %x, %x
  store i16 %y, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x, i64 %n) noinline optnone {
  call preserve_mostcc void @save(ptr addrspace(1) %out, i16 3)
  fence syncscope("workgroup") release
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  store volatile i32 %thread, ptr addrspace(1) %out
  fence syncscope("block") release
  %scaled = call float @llvm.ldexp(float %x, i64 %n)
  store volatile float %scaled, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[unsupported]: @k has `call preserve_mostcc void @save(ptr addrspace(1) %out)`, which LLVM 22 cannot compile for gfx942
;   note: call it with ccc or fastcc, and without operand bundles
; error[unsupported]: @k has `%thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()`, which LLVM 22 cannot compile for gfx942: it is an intrinsic of another processor
;   note: have the front end compile for amdgcn, or use the llvm.amdgcn.* intrinsic
; error[unsupported]: @k has `fence syncscope("block") release`, which LLVM 22 cannot compile for gfx942: it has no such scope
;   note: write no syncscope, or "agent", "workgroup", "wavefront" or "singlethread"
; error[unsupported]: @k has `%scaled = call float @llvm.ldexp.f32.i64(float %x, i64 %n)`, which LLVM 22 cannot compile for gfx942: its exponent is an i64
;   note: clamp it, and pass an i32
; error[unsupported]: @save has a calling convention (cc 14) or an attribute that LLVM 22 cannot compile for gfx942
;   note: a function that is no kernel takes ccc or fastcc; drop the attributes that are for a CPU, such as "function-instrument" and "fentry-call"
