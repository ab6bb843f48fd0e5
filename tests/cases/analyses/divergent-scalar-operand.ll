; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @negate(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %own = load i32, ptr addrspace(1) %at
  %negated = call i32 asm "s_not_b32 $0, $1", "=s,s,~{scc}"(i32 %own)
  store i32 %negated, ptr addrspace(1) %at
  ret void
}
