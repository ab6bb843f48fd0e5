; gpu: gfx942
; wrong: buffer_store_dwordx3 .*\n\s*v_
; right: buffer_store_dwordx3 .*\s+(;;#ASMSTART\s+)?s_nop
define amdgpu_kernel void @k(ptr addrspace(8) %rows, ptr addrspace(1) %in, i32 %first, i32 %second) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <3 x i32>, ptr addrspace(1) %in, i32 %id
  %data = load <3 x i32>, ptr addrspace(1) %at
  call void @llvm.amdgcn.struct.ptr.buffer.store(<3 x i32> %data, ptr addrspace(8) %rows, i32 %id, i32 0, i32 %first, i32 0)
  %flipped = xor <3 x i32> %data, splat (i32 1)
  call void @llvm.amdgcn.struct.ptr.buffer.store(<3 x i32> %flipped, ptr addrspace(8) %rows, i32 %id, i32 0, i32 0, i32 0)
  ret void
}
