; gpu: gfx942 -O0
; wrong: (?s)v_mul_lo_u32.*s_or_b64 exec, exec
; right: (?s)s_or_b64 exec, exec.*v_mul_lo_u32
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %mode, i32 %x) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop

loop:
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %count, 1
  %goes.on = icmp ult i32 %next, %id
  br i1 %goes.on, label %loop, label %after

after:
  %own = mul i32 %next, %id
  %is.plain = icmp eq i32 %mode, 0
  %first = select i1 %is.plain, i32 %x, i32 20
  %is.fast = icmp eq i32 %mode, 1
  %second = select i1 %is.fast, i32 30, i32 %first
  %third = select i1 %is.plain, i32 40, i32 %second
  %r = xor i32 %own, %third
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
