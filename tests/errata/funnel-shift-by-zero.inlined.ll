; gpu: gfx1100
; wrong: v_lshrrev_b32\w* v\d+, 29, v\d+\s+global_store_b64
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <2 x i32>, ptr addrspace(1) %in, i32 %id
  %x = load <2 x i32>, ptr addrspace(1) %at
  %r = call <2 x i32> @shift(<2 x i32> zeroinitializer, <2 x i32> %x, <2 x i32> <i32 0, i32 3>)
  store <2 x i32> %r, ptr addrspace(1) %out
  ret void
}

define internal <2 x i32> @shift(<2 x i32> %high, <2 x i32> %low, <2 x i32> %by) {
  %r = call <2 x i32> @llvm.fshl(<2 x i32> %high, <2 x i32> %low, <2 x i32> %by)
  ret <2 x i32> %r
}
