; wavesmith: compile --gpu gfx906
; wavesmith: compile --gpu gfx906 --max-vgprs wide=24
; wavesmith: compile --gpu gfx906 --max-vgprs narrow=24
define amdgpu_kernel void @wide(ptr addrspace(1) %data) "amdgpu-flat-work-group-size"="1,64" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr [10 x <4 x i32>], ptr addrspace(1) %data, i32 %id
  %all = load volatile [10 x <4 x i32>], ptr addrspace(1) %row
  store volatile [10 x <4 x i32>] %all, ptr addrspace(1) %row
  ret void
}

; ---- results ----
; $ compile --gpu gfx906
; exit 0
; kernel "wide" for gfx906: wave64, 0 bytes of LDS
; $ compile --gpu gfx906 --max-vgprs wide=24
; exit 0
; kernel "wide" for gfx906: wave64, 0 bytes of LDS, scratch
; $ compile --gpu gfx906 --max-vgprs narrow=24
; exit 1
; error[register-limit]: the request sets amdgpu-num-vgpr or amdgpu-num-sgpr for @narrow, but the module defines no kernel of that name
