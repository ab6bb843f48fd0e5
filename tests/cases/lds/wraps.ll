; LLVM's 32-bit count takes this for 8 bytes.
; wavesmith: compile --gpu gfx942
@vast = addrspace(3) global [1073741825 x i64] poison

define amdgpu_kernel void @stage(i32 %i) {
  %place = getelementptr i64, ptr addrspace(3) @vast, i32 %i
  store volatile i64 1, ptr addrspace(3) %place
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[lds-limit]: @stage needs 8589934600 bytes of LDS, but gfx942 has 65536: @vast (8589934600)
