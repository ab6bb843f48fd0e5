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
; remark[low-occupancy]: @wide has an occupancy of 5 of 10 waves; 40 VGPRs in place of 42 would give 6
;   note: at the peak, about 42 VGPRs are live (an estimate on the IR):
; - 40 for values loaded from memory
;   note: cap its VGPRs with "amdgpu-num-vgpr"="40"; it may spill, and to see how much, run wavesmith tune FILE --gpu gfx906 --kernel wide
; kernel "wide" for gfx906: wave64, 0 bytes of LDS
; $ compile --gpu gfx906 --max-vgprs wide=24
; exit 0
; remark[spill]: @wide spills 20 VGPRs, and has 84 bytes of scratch for each lane
;   causes: its limit of 24 (amdgpu-num-vgpr) holds it to 24 VGPRs
;   note: at the peak, about 42 VGPRs are live (an estimate on the IR):
; - 40 for values loaded from memory
;   note: raise or remove the limit; to see the spills at each, run wavesmith tune FILE --gpu gfx906 --kernel wide
; kernel "wide" for gfx906: wave64, 0 bytes of LDS, scratch
; $ compile --gpu gfx906 --max-vgprs narrow=24
; exit 1
; error[register-limit]: the request sets amdgpu-num-vgpr or amdgpu-num-sgpr, but the module defines no kernel named `narrow`
;   note: there is @wide
