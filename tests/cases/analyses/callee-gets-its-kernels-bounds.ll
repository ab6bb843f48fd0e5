; wavesmith: compile --gpu gfx906 --emit asm
; show: v_bfe
; With its own claim, LLVM would fold the wave's number to 0.
define internal i32 @wave_number() noinline "amdgpu-flat-work-group-size"="1,64" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %wave = lshr i32 %id, 6
  ret i32 %wave
}

define amdgpu_kernel void @four_waves(ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="256,256" {
  %wave = call i32 @wave_number()
  store volatile i32 %wave, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx906 --emit asm
; exit 0
; warning[attribute-corrected]: @wave_number claims "amdgpu-flat-work-group-size"="1,64", but among its callers kernel @four_waves has "amdgpu-flat-work-group-size"="256,256"; it now has "amdgpu-flat-work-group-size"="256,256"
;   causes: @wave_number is called by kernel @four_waves
; kernel "four_waves" for gfx906: wave64, 0 bytes of LDS
; | v_bfe_u32 v0, v31, 6, 4
