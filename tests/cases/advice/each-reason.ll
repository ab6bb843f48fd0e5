; wavesmith: analyze --gpu gfx942
; wavesmith: compile --gpu gfx942
; %scale is only multiplied, and %limit guards a divergent branch.
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n, i32 %width, i32 %mode, i32 %scale, i32 %limit) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %inside = icmp ult i32 %id, %limit
  br i1 %inside, label %start, label %done
start:
  %row = udiv i32 %id, %width
  %last = call i32 @llvm.smin.i32(i32 %n, i32 4096)
  br label %loop
loop:
  %i = phi i32 [ 0, %start ], [ %next, %loop ]
  %value = mul i32 %row, %scale
  store volatile i32 %value, ptr addrspace(1) %out
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %last
  br i1 %more, label %loop, label %after
after:
  %wanted = icmp eq i32 %mode, 3
  br i1 %wanted, label %extra, label %done
extra:
  store volatile i32 0, ptr addrspace(1) %out
  br label %done
done:
  ret void
}

; ---- results ----
; $ analyze --gpu gfx942
; exit 0
; remark[worth-specializing]: @k has 3 arguments that are worth specialising
;   note: argument 1 (%n) bounds a loop
;   note: argument 2 (%width) divides
;   note: argument 3 (%mode) decides a uniform branch
; $ compile --gpu gfx942
; exit 0
; kernel "k" for gfx942: wave64, 0 bytes of LDS
