; gpu: gfx1100
; wrong: (?m)^\.LBB0_\d+:.*\s+;;#ASMSTART\s+; spare\s+;;#ASMEND\s+\.LBB
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %array = alloca [4 x float], addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %all = call <4 x float> asm sideeffect "; vector", "=v"()
  store <4 x float> %all, ptr addrspace(5) %array, align 4
  %index = and i32 %id, 3
  %any = getelementptr inbounds float, ptr addrspace(5) %array, i32 %index
  store float 1.0, ptr addrspace(5) %any
  %head = load float, ptr addrspace(5) %array
  call void asm sideeffect "; head", "v"(float %head)
  %is.low = icmp ult i32 %id, 4
  br i1 %is.low, label %first, label %second
first:
  call void asm sideeffect "; first", ""()
  br label %spare
second:
  call void asm sideeffect "; second", "~{v1}"()
  %is.high = icmp ugt i32 %id, 20
  br i1 %is.high, label %spare, label %other
spare:
  call void asm sideeffect "; spare", ""()
  ; Only the code generator makes this an `extractelement`.
  %third = getelementptr inbounds float, ptr addrspace(5) %array, i32 2
  %z = load float, ptr addrspace(5) %third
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
