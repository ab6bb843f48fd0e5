; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @negate(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %own = load i32, ptr addrspace(1) %at
  %negated = call i32 asm "s_not_b32 $0, $1", "=s,s,~{scc}"(i32 %own)
  store i32 %negated, ptr addrspace(1) %at
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[divergent-operand]: the inline assembly "s_not_b32 $0, $1" in @negate wants %own in a scalar register (constraint "s"), but that value diverges: it differs between lanes
;   causes: %own <- %at <- %1 <- %id <- workitem.id.x in @negate
;   note: if all lanes have the same value, pass it through llvm.amdgcn.readfirstlane; if not, use a vector instruction and the constraint "v"
