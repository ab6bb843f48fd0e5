; gpu: gfx942
; wrong: s_cmp_gt_u32
; right: v_cmp_gt_u64
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, i1 %is.first, i32 %i, i32 %j) {
  %last = getelementptr inbounds i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 %i
  %best = select i1 %is.first, ptr null, ptr %last
  %next = getelementptr inbounds i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 %j
  %is.further = icmp ugt ptr %next, %best
  %answer = zext i1 %is.further to i32
  store i32 %answer, ptr addrspace(1) %out
  ret void
}
