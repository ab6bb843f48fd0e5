; wavesmith: analyze --gpu gfx1100
define amdgpu_kernel void @hangs(i32 %count) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %inside = icmp ult i32 %id, %count
  br i1 %inside, label %wait, label %done
wait:
  call void @llvm.amdgcn.s.barrier()
  br label %done
done:
  ret void
}

; ---- results ----
; $ analyze --gpu gfx1100
; exit 0
; warning[divergent-barrier]: a barrier in @hangs, at %wait, is under the divergent branch at %0, so some work-items may not reach it
;   causes: %inside <- %id <- workitem.id.x in @hangs
;   note: move the barrier out of the branch, and guard only the work before and after it
