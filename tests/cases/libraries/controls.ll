; wavesmith: compile --gpu gfx90a --emit llvm
; wavesmith: compile --gpu gfx1100 --emit llvm --code-object-version 5 --unsafe-math --denormals-are-zero
; wavesmith: compile --gpu gfx1201 --emit llvm --wavefront-size 64 --finite-only --approximate-sqrt
; show: store
@__oclc_ABI_version = external addrspace(4) constant i32
@__oclc_ISA_version = external addrspace(4) constant i32
@__oclc_wavefrontsize64 = external addrspace(4) constant i8
@__oclc_unsafe_math_opt = external addrspace(4) constant i8
@__oclc_finite_only_opt = external addrspace(4) constant i8
@__oclc_daz_opt = external addrspace(4) constant i8
@__oclc_correctly_rounded_sqrt32 = external addrspace(4) constant i8

define amdgpu_kernel void @tell(ptr addrspace(1) %abi, ptr addrspace(1) %isa, ptr addrspace(1) %wave64,
    ptr addrspace(1) %unsafe, ptr addrspace(1) %finite, ptr addrspace(1) %daz, ptr addrspace(1) %sqrt) {
  %1 = load i32, ptr addrspace(4) @__oclc_ABI_version
  %2 = load i32, ptr addrspace(4) @__oclc_ISA_version
  %3 = load i8, ptr addrspace(4) @__oclc_wavefrontsize64
  %4 = load i8, ptr addrspace(4) @__oclc_unsafe_math_opt
  %5 = load i8, ptr addrspace(4) @__oclc_finite_only_opt
  %6 = load i8, ptr addrspace(4) @__oclc_daz_opt
  %7 = load i8, ptr addrspace(4) @__oclc_correctly_rounded_sqrt32
  store i32 %1, ptr addrspace(1) %abi
  store i32 %2, ptr addrspace(1) %isa
  store i8 %3, ptr addrspace(1) %wave64
  store i8 %4, ptr addrspace(1) %unsafe
  store i8 %5, ptr addrspace(1) %finite
  store i8 %6, ptr addrspace(1) %daz
  store i8 %7, ptr addrspace(1) %sqrt
  ret void
}

; ---- results ----
; $ compile --gpu gfx90a --emit llvm
; exit 0
; kernel "tell" for gfx90a: wave64, 0 bytes of LDS
; | store i32 600, ptr addrspace(1) %abi, align 4
; | store i32 9010, ptr addrspace(1) %isa, align 4
; | store i8 1, ptr addrspace(1) %wave64, align 1
; | store i8 0, ptr addrspace(1) %unsafe, align 1
; | store i8 0, ptr addrspace(1) %finite, align 1
; | store i8 0, ptr addrspace(1) %daz, align 1
; | store i8 1, ptr addrspace(1) %sqrt, align 1
; $ compile --gpu gfx1100 --emit llvm --code-object-version 5 --unsafe-math --denormals-are-zero
; exit 0
; kernel "tell" for gfx1100: wave32, 0 bytes of LDS
; | store i32 500, ptr addrspace(1) %abi, align 4
; | store i32 11000, ptr addrspace(1) %isa, align 4
; | store i8 0, ptr addrspace(1) %wave64, align 1
; | store i8 1, ptr addrspace(1) %unsafe, align 1
; | store i8 0, ptr addrspace(1) %finite, align 1
; | store i8 1, ptr addrspace(1) %daz, align 1
; | store i8 1, ptr addrspace(1) %sqrt, align 1
; $ compile --gpu gfx1201 --emit llvm --wavefront-size 64 --finite-only --approximate-sqrt
; exit 0
; kernel "tell" for gfx1201: wave64, 0 bytes of LDS
; | store i32 600, ptr addrspace(1) %abi, align 4
; | store i32 12001, ptr addrspace(1) %isa, align 4
; | store i8 1, ptr addrspace(1) %wave64, align 1
; | store i8 0, ptr addrspace(1) %unsafe, align 1
; | store i8 1, ptr addrspace(1) %finite, align 1
; | store i8 0, ptr addrspace(1) %daz, align 1
; | store i8 0, ptr addrspace(1) %sqrt, align 1
