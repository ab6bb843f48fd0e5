; gpu: gfx950
; wrong: v_ashr_pk_u8_i32 .*\s+(s_.*\s+)*global_store_dword 
; right: v_med3_i32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x i32], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i32, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x i32], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i32, ptr addrspace(1) %at.b
  %shifted.a = ashr i32 %a, 6
  %above.a = call i32 @llvm.smax(i32 %shifted.a, i32 0)
  %byte.a = call i32 @llvm.smin(i32 %above.a, i32 255)
  %shifted.b = ashr i32 %b, 6
  %above.b = call i32 @llvm.smax(i32 %shifted.b, i32 0)
  %byte.b = call i32 @llvm.smin(i32 %above.b, i32 255)
  %high = shl i32 %byte.b, 8
  %r = or i32 %high, %byte.a
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
