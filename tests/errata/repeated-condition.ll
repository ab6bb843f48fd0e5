; gpu: gfx942 -O0
; wrong: s_and_b64 .*, exec, exec
; right: s_cselect_b32
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %count, i32 %value) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %is.first = icmp eq i32 %id, 0
  br i1 %is.first, label %first, label %all

first:
  store i32 1, ptr addrspace(1) %out
  br label %all

all:
  %is.few = icmp ult i32 %count, 5
  %is.few.again = icmp ult i32 %count, 5
  %both = and i1 %is.few, %is.few.again
  %r = select i1 %both, i32 %value, i32 0
  store i32 %r, ptr addrspace(1) %out
  ret void
}
