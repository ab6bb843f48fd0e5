; A flat pointer to the stack goes through a return and a call.
target triple = "amdgcn-amd-amdhsa"

define internal ptr @element(ptr %base, i32 %index) noinline norecurse {
  %address = getelementptr i32, ptr %base, i32 %index
  ret ptr %address
}

define internal void @triple(ptr %address) noinline norecurse {
  %old = load i32, ptr %address
  %new = mul i32 %old, 3
  store i32 %new, ptr %address
  ret void
}

define amdgpu_kernel void @space_private(ptr addrspace(1) %out) {
  %array = alloca [4 x i32], addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %base = addrspacecast ptr addrspace(5) %array to ptr
  %index = and i32 %x, 3
  %own = call ptr @element(ptr %base, i32 %index)
  store i32 %x, ptr %own
  call void @triple(ptr %own)
  %tripled = load i32, ptr %own
  %result = add i32 %tripled, %lane
  store i32 %result, ptr addrspace(1) %slot
  ret void
}
