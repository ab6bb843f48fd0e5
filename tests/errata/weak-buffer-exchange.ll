; gpu: gfx942
; wrong: buffer_atomic_cmpswap .*(offen|, 0)\n
; right: v_cmp_eq_u32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(8) %buffer) {
  %lock = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
  %both = cmpxchg weak ptr addrspace(7) %lock, i32 0, i32 1 syncscope("agent") monotonic monotonic
  %is.taken = extractvalue { i32, i1 } %both, 1
  %r = zext i1 %is.taken to i32
  store i32 %r, ptr addrspace(1) %out
  ret void
}
