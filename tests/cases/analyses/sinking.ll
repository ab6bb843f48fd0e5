; wavesmith: compile --gpu gfx942 --emit llvm
; wavesmith: compile --gpu gfx942 --emit llvm --assume-divergent
; show: %mask =
; show: br i1
define amdgpu_kernel void @maybe_vote(ptr addrspace(1) %out, i1 %wanted) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %id to i1
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %odd)
  br i1 %wanted, label %keep, label %done
keep:
  store i64 %mask, ptr addrspace(1) %out
  br label %done
done:
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 --emit llvm
; exit 0
; remark[sunk]: the convergent call %mask in @maybe_vote was sunk from %0 to %keep, across uniform branches
; kernel "maybe_vote" for gfx942: wave64, 0 bytes of LDS
; | br i1 %wanted, label %keep, label %done
; | %mask = tail call i64 @llvm.amdgcn.ballot.i64(i1 %odd)
; $ compile --gpu gfx942 --emit llvm --assume-divergent
; exit 0
; kernel "maybe_vote" for gfx942: wave64, 0 bytes of LDS
; | %mask = tail call i64 @llvm.amdgcn.ballot.i64(i1 %odd)
; | br i1 %wanted, label %keep, label %done
