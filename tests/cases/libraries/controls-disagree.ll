; wavesmith: compile --gpu gfx1030 --code-object-version 4
; wavesmith: compile --gpu gfx942
@__oclc_ABI_version = linkonce_odr addrspace(4) constant i32 400
@__oclc_ISA_version = linkonce_odr addrspace(4) constant i32 10300
@__oclc_wavefrontsize64 = linkonce_odr addrspace(4) constant i8 0

define amdgpu_kernel void @tell(ptr addrspace(1) %out) {
  %abi = load i32, ptr addrspace(4) @__oclc_ABI_version
  %isa = load i32, ptr addrspace(4) @__oclc_ISA_version
  %wave64 = load i8, ptr addrspace(4) @__oclc_wavefrontsize64
  store volatile i32 %abi, ptr addrspace(1) %out
  store volatile i32 %isa, ptr addrspace(1) %out
  store volatile i8 %wave64, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx1030 --code-object-version 4
; exit 0
; kernel "tell" for gfx1030: wave32, 0 bytes of LDS
; $ compile --gpu gfx942
; exit 1
; error[code-object-version]: @__oclc_ABI_version is 400, but code object version 6 is being emitted
;   note: set the module flag amdhsa_code_object_version, or pass --code-object-version
; error[wave-size]: @__oclc_wavefrontsize64 is 0, but the wavefrontsize is 64
; warning[target-mismatch]: @__oclc_ISA_version is 10300, but gfx942 is 9402
