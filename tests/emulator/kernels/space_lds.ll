; A flat pointer to LDS goes through a return and a call.
target triple = "amdgcn-amd-amdhsa"

@cells = internal addrspace(3) global [128 x i32] poison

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

define amdgpu_kernel void @space_lds(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %own = call ptr @element(ptr addrspacecast (ptr addrspace(3) @cells to ptr), i32 %lane)
  store i32 %x, ptr %own
  call void @triple(ptr %own)
  %tripled = load i32, ptr %own
  %result = add i32 %tripled, %lane
  store i32 %result, ptr addrspace(1) %slot
  ret void
}
