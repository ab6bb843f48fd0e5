; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @"sum<float, 4>"() { ret void }
define amdgpu_kernel void @"true"() { ret void }
define amdgpu_kernel void @"123"() { ret void }
define amdgpu_kernel void @"\E6\A0\B8"() { ret void }
define amdgpu_kernel void @vcc() { ret void }

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; kernel "sum<float, 4>" for gfx942: wave64, 0 bytes of LDS
; kernel "true" for gfx942: wave64, 0 bytes of LDS
; kernel "123" for gfx942: wave64, 0 bytes of LDS
; kernel "核" for gfx942: wave64, 0 bytes of LDS
; kernel "vcc" for gfx942: wave64, 0 bytes of LDS
