; wavesmith: compile --gpu gfx942
; wavesmith: analyze --gpu gfx942 --no-opt
; wavesmith: analyze --gpu gfx942 --assume-divergent
define internal void @stage(ptr addrspace(1) %row, float %scale, i32 %item) noinline {
entry:
  %i = and i32 %item, 1
  %c = icmp eq i32 %i, 0
  %at = getelementptr <8 x float>, ptr addrspace(1) %row, i32 %item
  %x = load <8 x float>, ptr addrspace(1) %at
  br i1 %c, label %even, label %odd
even:
  %root = call <8 x float> @llvm.sqrt(<8 x float> %x)
  store <8 x float> %root, ptr addrspace(1) %at
  ret void
odd:
  %power = call <8 x float> @llvm.exp(<8 x float> %x)
  store <8 x float> %power, ptr addrspace(1) %at
  store float %scale, ptr addrspace(1) %row
  ret void
}

define amdgpu_kernel void @blur(ptr addrspace(1) %row, float %scale, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %inside = icmp ult i32 %id, %n
  br i1 %inside, label %work, label %done
work:
  call void @stage(ptr addrspace(1) %row, float %scale, i32 %id)
  br label %done
done:
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; remark[divergent-branch]: this branch in @stage diverges: a wave runs both sides in turn, of about 72 and 68 instructions
;   causes: %c <- %i <- argument 2 of @stage <- workitem.id.x in @blur
;   note: choose the side by wave or by work-group, and renumber the work so that neighbouring lanes do the same
; kernel "blur" for gfx942: wave64, 0 bytes of LDS
; $ analyze --gpu gfx942 --no-opt
; exit 0
; remark[divergent-branch]: this branch in @stage diverges: a wave runs both sides in turn, of about 72 and 68 instructions
;   causes: %c <- %i <- argument 2 of @stage <- workitem.id.x in @blur
;   note: choose the side by wave or by work-group, and renumber the work so that neighbouring lanes do the same
; $ analyze --gpu gfx942 --assume-divergent
; exit 0
