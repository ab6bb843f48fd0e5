; wavesmith: analyze --gpu gfx942
; What a pointer leads to is no argument, even if the pointer is a field of one.
%Shape = type { i32, i32 }

define amdgpu_kernel void @fields(ptr addrspace(1) %out, ptr addrspace(4) byref(%Shape) %shape, %Shape %direct) {
  %field = getelementptr %Shape, ptr addrspace(4) %shape, i32 0, i32 1
  %width = load i32, ptr addrspace(4) %field
  %height = extractvalue %Shape %direct, 0
  %row = udiv i32 1000, %width
  %value = urem i32 %row, %height
  store i32 %value, ptr addrspace(1) %out
  ret void
}

define internal i32 @row(ptr addrspace(5) %shape, i32 %which) noinline {
  %field = getelementptr i32, ptr addrspace(5) %shape, i32 %which
  %width = load i32, ptr addrspace(5) %field
  %row = udiv i32 1000, %width
  ret i32 %row
}

define amdgpu_kernel void @copied(ptr addrspace(1) %out, ptr addrspace(4) byref([8 x i32]) %shape, i32 %which) {
  %copy = alloca [8 x i32], addrspace(5)
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) %copy, ptr addrspace(4) %shape, i64 32, i1 false)
  %value = call i32 @row(ptr addrspace(5) %copy, i32 %which)
  store i32 %value, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @pointers(ptr addrspace(1) %out, ptr addrspace(4) byref({ ptr addrspace(1) }) %view) {
  %data = load ptr addrspace(1), ptr addrspace(4) %view
  %first = load i32, ptr addrspace(1) %data
  %second = load i32, ptr addrspace(1) %out
  %part = udiv i32 1000, %first
  %value = udiv i32 %part, %second
  store i32 %value, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ analyze --gpu gfx942
; exit 0
; remark[worth-specializing]: @fields has 2 arguments that are worth specialising
;   note: argument 1 (%shape) divides
;   note: argument 2 (%direct) divides
; remark[worth-specializing]: @copied has 1 argument that is worth specialising
;   note: argument 1 (%shape) divides
