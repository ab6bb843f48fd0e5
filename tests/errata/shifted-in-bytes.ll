; gpu: gfx1100
; wrong: v_perm_b32 v\d+, v\d+, v\d+, 0x3050105
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %shifted = ashr i32 %x, 24
  %sign = and i32 %shifted, 16711680
  %down = lshr i32 %shifted, 16
  %again = and i32 %down, 255
  %own = and i32 %x, -16711936
  %some = or i32 %own, %sign
  %r = or i32 %some, %again
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
