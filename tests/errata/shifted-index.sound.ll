; gpu: gfx942
; engines:
; wrong: ASMSTART
; right: ds_write_b32
; Neither a sentinel nor a hash's constant is a term of its index.
@table = addrspace(3) global [1024 x i32] poison, align 16

define amdgpu_kernel void @k(i32 %best, i1 %found, i32 %key, i32 %shift, i32 %lane) {
  %chosen = select i1 %found, i32 %best, i32 2147483647
  %place = add nsw i32 %chosen, %lane
  %row = shl nsw i32 %place, 3
  %cell = getelementptr inbounds i32, ptr addrspace(3) @table, i32 %row
  store volatile i32 1, ptr addrspace(3) %cell
  %mixed = add i32 %key, -1640531527
  %hash = lshr i32 %mixed, %shift
  %probe = add nsw i32 %hash, %lane
  %pair = shl nsw i32 %probe, 1
  %slot = getelementptr inbounds i32, ptr addrspace(3) @table, i32 %pair
  store volatile i32 2, ptr addrspace(3) %slot
  ret void
}
