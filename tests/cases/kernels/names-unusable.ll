; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @0() { ret void }
define amdgpu_kernel void @"caf\E9"() { ret void }
define amdgpu_kernel void @"\01raw"() { ret void }
define amdgpu_kernel void @.Lfill() { ret void }
define amdgpu_kernel void @"fill@2"() { ret void }

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[kernel-name]: a kernel name is missing: the kernel is only numbered
; error[kernel-name]: the kernel name "caf�" is not valid UTF-8, which the metadata must be
; error[kernel-name]: the kernel name "\u{1}raw" starts with \01, which the symbol drops and the metadata keeps
; error[kernel-name]: the kernel name ".Lfill" starts with .L, which marks a label that is left out of the symbols
; error[kernel-name]: the kernel name "fill@2" has an @, which the linker takes for the start of a version
