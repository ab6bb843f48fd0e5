; gpu: gfx942
; flag: --no-opt
; wrong: v_ashrrev_i32\w* v\d+, 28, v\d+\s+global_store
; right: v_(bfe_u32|and_b32\w* v\d+, 0xff,|xor_b32_sdwa)
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %a = load i32, ptr addrspace(1) %at
  %small = ashr i32 %a, 28
  %r = call i32 @llvm.amdgcn.ubfe(i32 %small, i32 0, i32 8)
  store i32 %r, ptr addrspace(1) %at
  ret void
}
