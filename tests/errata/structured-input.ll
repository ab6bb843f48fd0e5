; gpu: gfx942
; wrong: Cannot select|no libcall|library call|^crashed
; refused: has_structured_flow
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %low = icmp ult i32 %id, 5
  %split = call { i1, i64 } @llvm.amdgcn.if.i64(i1 %low)
  %enters = extractvalue { i1, i64 } %split, 0
  %rest = extractvalue { i1, i64 } %split, 1
  br i1 %enters, label %some, label %all
some:
  store i32 %id, ptr addrspace(1) %out
  br label %all
all:
  call void @llvm.amdgcn.end.cf.i64(i64 %rest)
  ret void
}
