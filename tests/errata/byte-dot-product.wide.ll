; gpu: gfx1100
; engines: 23
; wrong: v_dot4
define amdgpu_kernel void @k(ptr addrspace(1) %data, ptr addrspace(1) %bytes) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i64, ptr addrspace(1) %data, i32 %id
  %start = load i64, ptr addrspace(1) %at
  %from = getelementptr i8, ptr addrspace(1) %bytes, i32 %id
  %a = load volatile i8, ptr addrspace(1) %from
  %b = load volatile i8, ptr addrspace(1) %from
  %c = load volatile i8, ptr addrspace(1) %from
  %d = load volatile i8, ptr addrspace(1) %from
  %wide.a = zext i8 %a to i64
  %wide.b = zext i8 %b to i64
  %wide.c = zext i8 %c to i64
  %wide.d = zext i8 %d to i64
  %first = mul i64 %wide.a, %wide.b
  %second = mul i64 %wide.c, %wide.d
  %part = add i64 %first, %start
  %sum = add i64 %second, %part
  store i64 %sum, ptr addrspace(1) %at
  ret void
}

; The search for a factor's origin must end, though it goes round this loop.
define amdgpu_kernel void @round(ptr addrspace(1) %data, i32 %start) {
entry:
  br label %loop
loop:
  %x = phi i32 [ %start, %entry ], [ %next, %again ]
  %square = mul i32 %x, %x
  store volatile i32 %square, ptr addrspace(1) %data
  %changes = load volatile i1, ptr addrspace(1) %data
  br i1 %changes, label %change, label %again
change:
  %new = load volatile i32, ptr addrspace(1) %data
  br label %again
again:
  %next = phi i32 [ %x, %loop ], [ %new, %change ]
  br label %loop
}
