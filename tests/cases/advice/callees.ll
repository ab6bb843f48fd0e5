; wavesmith: analyze --gpu gfx942
; Both kernels call @twice, but only one divides by its result. @lanes passes a divergent flag.
define internal i32 @twice(i32 %x) noinline {
  %y = shl i32 %x, 1
  ret i32 %y
}

define internal void @maybe(ptr addrspace(1) %out, i32 %flag, i32 %value) noinline {
  %set = icmp ne i32 %flag, 0
  br i1 %set, label %write, label %done
write:
  store volatile i32 %value, ptr addrspace(1) %out
  br label %done
done:
  ret void
}

define amdgpu_kernel void @divides(ptr addrspace(1) %out, i32 %half, i32 %flag) {
  %whole = call i32 @twice(i32 %half)
  %value = udiv i32 1000, %whole
  call void @maybe(ptr addrspace(1) %out, i32 %flag, i32 %value)
  ret void
}

define amdgpu_kernel void @lanes(ptr addrspace(1) %out, i32 %half, i32 %mask) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %flag = and i32 %id, %mask
  %value = call i32 @twice(i32 %half)
  call void @maybe(ptr addrspace(1) %out, i32 %flag, i32 %value)
  ret void
}

; ---- results ----
; $ analyze --gpu gfx942
; exit 0
; remark[worth-specializing]: @divides has 2 arguments that are worth specialising
;   note: argument 1 (%half) divides
;   note: argument 2 (%flag) decides a uniform branch
