; A flat pointer to global memory goes through a return and a call.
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

define amdgpu_kernel void @space_global(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %base = addrspacecast ptr addrspace(1) %out to ptr
  %own = call ptr @element(ptr %base, i32 %lane)
  call void @triple(ptr %own)
  %tripled = load i32, ptr %own
  %result = add i32 %tripled, %lane
  store i32 %result, ptr %own
  ret void
}
