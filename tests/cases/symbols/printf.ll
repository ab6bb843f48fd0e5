; wavesmith: compile --gpu gfx942
@format = private addrspace(4) constant [4 x i8] c"%u\0A\00"

define amdgpu_kernel void @tell(i32 %n) {
  %written = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 %n)
  ret void
}

declare i32 @printf(ptr addrspace(4), ...)

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[undefined-symbol]: undefined function @__printf_alloc (@tell -> @__printf_alloc)
;   note: printf needs the OpenCL device library, opencl.bc
