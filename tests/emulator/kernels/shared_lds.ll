; Two kernels with different LDS layouts reach one variable through the same callee.
target triple = "amdgcn-amd-amdhsa"

@exchange = internal addrspace(3) global [128 x i32] poison
@kept = internal addrspace(3) global [128 x i32] poison, align 16

define internal i32 @mirror(i32 %x, i32 %lane) noinline norecurse convergent {
  %mine = getelementptr i32, ptr addrspace(3) @exchange, i32 %lane
  store i32 %x, ptr addrspace(3) %mine
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %opposite = sub i32 127, %lane
  %theirs = getelementptr i32, ptr addrspace(3) @exchange, i32 %opposite
  %y = load i32, ptr addrspace(3) %theirs
  ret i32 %y
}

define amdgpu_kernel void @reverse(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %y = call i32 @mirror(i32 %x, i32 %lane)
  store i32 %y, ptr addrspace(1) %slot
  ret void
}

define amdgpu_kernel void @reverse_and_add(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %mine = getelementptr i32, ptr addrspace(3) @kept, i32 %lane
  store i32 %lane, ptr addrspace(3) %mine
  %y = call i32 @mirror(i32 %x, i32 %lane)
  %neighbour = xor i32 %lane, 1
  %theirs = getelementptr i32, ptr addrspace(3) @kept, i32 %neighbour
  %z = load i32, ptr addrspace(3) %theirs
  %sum = add i32 %y, %z
  store i32 %sum, ptr addrspace(1) %slot
  ret void
}
