; One kernel stores the address of a function, and another calls it and compares it.
target triple = "amdgcn-amd-amdhsa"

define internal i32 @times_five(i32 %x) {
  %y = mul i32 %x, 5
  ret i32 %y
}

define internal i32 @plus_nine(i32 %x) {
  %y = add i32 %x, 9
  ret i32 %y
}

define amdgpu_kernel void @choose(ptr addrspace(1) %handle, i32 %which) {
  %first = icmp eq i32 %which, 0
  %function = select i1 %first, ptr @times_five, ptr @plus_nine
  store ptr %function, ptr addrspace(1) %handle
  ret void
}

define amdgpu_kernel void @apply(ptr addrspace(1) %out, ptr addrspace(1) %handle) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %function = load ptr, ptr addrspace(1) %handle
  %y = call i32 %function(i32 %x)
  %same = icmp eq ptr %function, @times_five
  %bonus = zext i1 %same to i32
  %sum = add i32 %y, %bonus
  store i32 %sum, ptr addrspace(1) %slot
  ret void
}

define amdgpu_kernel void @bystander(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %lane, ptr addrspace(1) %slot
  ret void
}
