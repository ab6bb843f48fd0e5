; gpu: gfx942
; wrong: promote this operator|^crashed
; right: s_endpgm
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <3 x i32>, ptr addrspace(1) %data, i32 %id
  %a = load <3 x i32>, ptr addrspace(1) %at
  %narrow = trunc <3 x i32> %a to <3 x i24>
  %size = call <3 x i24> @llvm.abs(<3 x i24> %narrow, i1 false)
  %r = zext <3 x i24> %size to <3 x i32>
  store <3 x i32> %r, ptr addrspace(1) %at
  ret void
}
