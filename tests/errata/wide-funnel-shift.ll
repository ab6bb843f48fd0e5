; gpu: gfx942
; wrong: Cannot select|no libcall|library call|^crashed
; right: s_endpgm
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [3 x i96], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i96, ptr addrspace(1) %at.a
  %at.b = getelementptr [3 x i96], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i96, ptr addrspace(1) %at.b
  %at.c = getelementptr [3 x i96], ptr addrspace(1) %in, i32 %id, i32 2
  %c = load i96, ptr addrspace(1) %at.c
  %r = call i96 @llvm.fshr(i96 %a, i96 %b, i96 %c)
  %to = getelementptr i96, ptr addrspace(1) %out, i32 %id
  store i96 %r, ptr addrspace(1) %to
  ret void
}
