; wavesmith: compile --gpu gfx1201 -O0 --emit llvm
; show: = alloca
; show: addrspacecast
define amdgpu_kernel void @pick(ptr addrspace(1) %out, i32 %i) {
  %table = alloca [4 x float], align 16
  call void @llvm.lifetime.start.p0(ptr %table)
  store <4 x float> <float 1.0, float 2.0, float 3.0, float 4.0>, ptr %table
  %place = getelementptr float, ptr %table, i32 %i
  %value = load float, ptr %place
  store float %value, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx1201 -O0 --emit llvm
; exit 0
; remark[alloca-moved]: allocas moved from address space 0 to addrspace(5): 1
; kernel "pick" for gfx1201: wave32, 0 bytes of LDS, scratch
; | %stack = alloca [4 x float], align 16, addrspace(5)
