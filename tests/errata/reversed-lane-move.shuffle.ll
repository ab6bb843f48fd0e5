; gpu: gfx1201
; engines: 23
; wrong: rev\w*_dpp
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %a = load i32, ptr addrspace(1) %at.a
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %other = xor i32 %lane, 1
  %address = shl i32 %other, 2
  %moved = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %a)
  %r = sub i32 %a, %moved
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
