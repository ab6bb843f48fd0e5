; gpu: gfx1100
; wrong: s_cmp_(lt|gt)_u32
; right: v_cmp_\w+_u64
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %off, i32 %i, i32 %j) {
  %c = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 %i
  %f = addrspacecast ptr addrspace(3) %c to ptr
  %d = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 %j
  %g = addrspacecast ptr addrspace(3) %d to ptr
  %n = ptrtoint ptr %f to i64
  %m = add i64 %n, %off
  %q = inttoptr i64 %m to ptr
  %s = icmp ult ptr %q, %g
  %kind = select i1 %s, i32 111, i32 0
  store i32 %kind, ptr addrspace(1) %out
  ret void
}
