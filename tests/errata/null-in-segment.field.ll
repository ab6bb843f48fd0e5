; gpu: gfx1100
; wrong: v_(dual_)?mov_b32\w* v\d+, 0x6f
; right: v_cndmask_b32\w* v\d+, (0, 0x6f|0x6f, 0)
@tile = internal addrspace(3) global [64 x i32] poison

define internal i32 @classify(ptr addrspace(5) %holder) {
  %p = load ptr, ptr addrspace(5) %holder
  %is.shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
  %kind = select i1 %is.shared, i32 111, i32 0
  ret i32 %kind
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %holder = alloca ptr, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 %id
  %flat = addrspacecast ptr addrspace(3) %cell to ptr
  %odd = trunc i32 %id to i1
  %p = select i1 %odd, ptr null, ptr %flat
  store ptr %p, ptr addrspace(5) %holder
  %kind = call i32 @classify(ptr addrspace(5) %holder)
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %kind, ptr addrspace(1) %to
  ret void
}
