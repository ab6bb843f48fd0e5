; One kernel reads what another wrote. A copy of the variable in each unit would lose it.
target triple = "amdgcn-amd-amdhsa"

@mailbox = internal addrspace(1) global [128 x i32] zeroinitializer

define amdgpu_kernel void @post(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %box = getelementptr i32, ptr addrspace(1) @mailbox, i32 %lane
  %old = load i32, ptr addrspace(1) %box
  %new = add i32 %old, %x
  store i32 %new, ptr addrspace(1) %box
  ret void
}

define amdgpu_kernel void @collect(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %box = getelementptr i32, ptr addrspace(1) @mailbox, i32 %lane
  %x = load i32, ptr addrspace(1) %box
  store i32 %x, ptr addrspace(1) %slot
  ret void
}

define amdgpu_kernel void @bystander(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %lane, ptr addrspace(1) %slot
  ret void
}
