; gpu: gfx1100
; wrong: global_store_b32 v\d+, v6,
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  ; The element that `spare` takes must be moved out of v6 before `second` overwrites that.
  %all = call <4 x float> asm sideeffect "; vector", "={v[4:7]}"()
  %is.low = icmp ult i32 %id, 4
  br i1 %is.low, label %first, label %second
first:
  call void asm sideeffect "; first", ""()
  br label %spare
second:
  call void asm sideeffect "; second", "~{v6}"()
  %is.high = icmp ugt i32 %id, 20
  br i1 %is.high, label %spare, label %other
spare:
  call void asm sideeffect "; spare", ""()
  %z = extractelement <4 x float> %all, i32 2
  br label %join
other:
  %y = call float asm sideeffect "; other", "=v"()
  br label %join
join:
  %r = phi float [ %z, %spare ], [ %y, %other ]
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %r, ptr addrspace(1) %to
  ret void
}
