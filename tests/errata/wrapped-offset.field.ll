; gpu: gfx1100
; wrong: v_(dual_)?mov_b32\w* v\d+, 0x6f
; right: src_shared_base
@tile = internal addrspace(3) global [64 x i32] poison

define internal i1 @ends_in_lds(ptr addrspace(5) %span) {
  %field = getelementptr inbounds i8, ptr addrspace(5) %span, i32 8
  %start = load ptr, ptr addrspace(5) %field
  %length = load i64, ptr addrspace(5) %span
  %end = getelementptr i8, ptr %start, i64 %length
  %is.shared = call i1 @llvm.amdgcn.is.shared(ptr %end)
  ret i1 %is.shared
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %length) {
  %span = alloca { i64, ptr }, addrspace(5)
  %field = getelementptr inbounds i8, ptr addrspace(5) %span, i32 8
  store i64 %length, ptr addrspace(5) %span
  store ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr addrspace(5) %field
  %is.shared = call i1 @ends_in_lds(ptr addrspace(5) %span)
  %kind = select i1 %is.shared, i32 111, i32 0
  store i32 %kind, ptr addrspace(1) %out
  ret void
}
