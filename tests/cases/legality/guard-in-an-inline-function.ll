; wavesmith: compile --gpu gfx90a -O0
@__oclc_ISA_version = external addrspace(4) constant i32

define internal i1 @is_rdna3() alwaysinline {
  %isa = load i32, ptr addrspace(4) @__oclc_ISA_version
  %is = icmp uge i32 %isa, 11000
  ret i1 %is
}

define amdgpu_kernel void @exchange(ptr addrspace(1) %out, i32 %x) {
  %is = call i1 @is_rdna3()
  br i1 %is, label %new, label %done
new:
  %swapped = call i32 @llvm.amdgcn.permlane64.i32(i32 %x)
  store i32 %swapped, ptr addrspace(1) %out
  br label %done
done:
  ret void
}

; ---- results ----
; $ compile --gpu gfx90a -O0
; exit 0
; kernel "exchange" for gfx90a: wave64, 0 bytes of LDS
