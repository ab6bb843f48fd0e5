; gpu: gfx1100 -O0
; wrong: (?s)s_cbranch_execnz \.LBB0_1\s.*s_cbranch_execnz \.LBB0_1\s
; right: s_cbranch_execnz
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  br label %inner
inner:
  %first = load volatile i32, ptr addrspace(1) %at
  %is.large = icmp ugt i32 %first, 9
  %stays = icmp eq i32 %first, 1
  br i1 %stays, label %inner, label %outer
outer:
  %second = load volatile i32, ptr addrspace(1) %at
  %returns = icmp eq i32 %second, 2
  br i1 %returns, label %inner, label %end
end:
  %r = zext i1 %is.large to i32
  store i32 %r, ptr addrspace(1) %at
  ret void
}
