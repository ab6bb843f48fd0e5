; gpu: gfx942 -O0
; wrong: Illegal instruction|illegal VGPR|^crashed
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x half>, ptr addrspace(1) %in, i32 %id
  %x = load <4 x half>, ptr addrspace(1) %at
  %y = load <4 x half>, ptr addrspace(1) %out
  %r = fdiv <4 x half> %x, %y
  store <4 x half> %r, ptr addrspace(1) %out
  ret void
}
