; gpu: gfx942
; wrong: (?m)^(\s*\.set\s+)?(second|third|outer)\s*[,=]
; right: (?s)\.symbol:\s+first\.kd.*\.symbol:\s+outer\.kd.*\.symbol:\s+second\.kd.*\.symbol:\s+third\.kd
@tile = internal addrspace(3) global [8 x i32] poison
@third = alias void (ptr addrspace(1), i32), ptr @second
@second = protected alias void (ptr addrspace(1), i32), ptr @first
@outer = alias void (), ptr @inner
define amdgpu_kernel void @first(ptr addrspace(1) noalias %out, i32 %n) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !0 {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr addrspace(3) @tile
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 %next, ptr addrspace(1) %out
  ret void
}
define internal amdgpu_kernel void @inner() {
  ret void
}
!0 = !{i32 64, i32 1, i32 1}
