; wavesmith: compile --gpu gfx90a
; wavesmith: compile --gpu gfx90a -O0
; wavesmith: compile --gpu gfx90a --no-opt
; wavesmith: compile --gpu gfx1100 -O0
@__oclc_ISA_version = external addrspace(4) constant i32

define internal i32 @swap_halves(i32 %x) noinline "target-features"="+gfx11-insts" {
  %swapped = call i32 @llvm.amdgcn.permlane64.i32(i32 %x)
  ret i32 %swapped
}

define amdgpu_kernel void @exchange(ptr addrspace(1) %data) noinline optnone {
  %isa = load i32, ptr addrspace(4) @__oclc_ISA_version
  %is.new = icmp uge i32 %isa, 11000
  br i1 %is.new, label %new, label %done
new:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %swapped = call i32 @swap_halves(i32 %id)
  store i32 %swapped, ptr addrspace(1) %data
  br label %done
done:
  ret void
}

; ---- results ----
; $ compile --gpu gfx90a
; exit 0
; warning[attribute-corrected]: @swap_halves is not marked convergent, but @swap_halves calls @llvm.amdgcn.permlane64.i32, which is convergent; it now has convergent
; remark[function-dropped]: dropped @swap_halves, which no kernel reaches: it needs gfx11-insts, which gfx90a lacks
; kernel "exchange" for gfx90a: wave64, 0 bytes of LDS
; $ compile --gpu gfx90a -O0
; exit 0
; warning[attribute-corrected]: @swap_halves is not marked convergent, but @swap_halves calls @llvm.amdgcn.permlane64.i32, which is convergent; it now has convergent
; remark[function-dropped]: dropped @swap_halves, which no kernel reaches: it needs gfx11-insts, which gfx90a lacks
; kernel "exchange" for gfx90a: wave64, 0 bytes of LDS
; $ compile --gpu gfx90a --no-opt
; exit 0
; warning[attribute-corrected]: @swap_halves is not marked convergent, but @swap_halves calls @llvm.amdgcn.permlane64.i32, which is convergent; it now has convergent
; remark[function-dropped]: dropped @swap_halves, which no kernel reaches: it needs gfx11-insts, which gfx90a lacks
; kernel "exchange" for gfx90a: wave64, 0 bytes of LDS
; $ compile --gpu gfx1100 -O0
; exit 0
; warning[attribute-corrected]: @swap_halves is not marked convergent, but @swap_halves calls @llvm.amdgcn.permlane64.i32, which is convergent; it now has convergent
; kernel "exchange" for gfx1100: wave32, 0 bytes of LDS, scratch
