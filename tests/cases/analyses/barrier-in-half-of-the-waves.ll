; wavesmith: analyze --gpu gfx942
; A group of at most 512 with an x of 256 or more has one row, so that bound splits no wave.
define amdgpu_kernel void @staggered() "amdgpu-flat-work-group-size"="1,512" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %early = icmp ult i32 %id, 256
  br i1 %early, label %done, label %wait
wait:
  call void @llvm.amdgcn.s.barrier()
  br label %done
done:
  ret void
}

; In a group of 300 by 2, one does.
define amdgpu_kernel void @rows() "amdgpu-flat-work-group-size"="1,600" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %early = icmp ult i32 %id, 256
  br i1 %early, label %done, label %wait
wait:
  call void @llvm.amdgcn.s.barrier()
  br label %done
done:
  ret void
}

; ---- results ----
; $ analyze --gpu gfx942
; exit 0
; warning[divergent-barrier]: a barrier in @rows, at %wait, is under the divergent branch at %0, so some work-items may not reach it
;   causes: %early <- %id <- workitem.id.x in @rows
;   note: move the barrier out of the branch, and guard only the work before and after it
