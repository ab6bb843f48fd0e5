; gpu: gfx942
; wrong: v_mov_b32_e32 v\d+, 0x8000\n
; right: s_movk_i32 s\d+, 0x8000|0xffff8000
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr float, ptr addrspace(1) %in, i32 %id
  %a = load float, ptr addrspace(1) %at.a
  %whole = fptosi float %a to i32
  %above = call i32 @llvm.smax(i32 %whole, i32 -32768)
  %r = call i32 @llvm.smin(i32 %above, i32 32767)
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
