; wavesmith: compile --gpu gfx942
define internal amdgpu_kernel void @first() { ret void }
define private amdgpu_kernel void @second() { ret void }
define available_externally amdgpu_kernel void @third() { ret void }
define hidden amdgpu_kernel void @fourth() { ret void }

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[kernel-not-exported]: kernel @first is internal, so no runtime could find it
; error[kernel-not-exported]: kernel @second is private (internal to the module), so no runtime could find it
; error[kernel-not-exported]: kernel @third is available_externally, so no runtime could find it
; error[kernel-not-exported]: kernel @fourth is hidden, so no runtime could find it
