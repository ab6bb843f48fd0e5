; gpu: gfx90a
; wrong: v_mov_b32_e32 v\d+, 0x8000\n
; right: s_movk_i32 s\d+, 0x8000|0xffff8000
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr <2 x float>, ptr addrspace(1) %in, i32 %id
  %a = load <2 x float>, ptr addrspace(1) %at.a
  %whole = fptosi <2 x float> %a to <2 x i32>
  %above = call <2 x i32> @llvm.smax(<2 x i32> %whole, <2 x i32> splat (i32 -32768))
  %within = call <2 x i32> @llvm.smin(<2 x i32> %above, <2 x i32> splat (i32 32767))
  %r = trunc <2 x i32> %within to <2 x i16>
  %to = getelementptr <2 x i16>, ptr addrspace(1) %out, i32 %id
  store <2 x i16> %r, ptr addrspace(1) %to
  ret void
}
