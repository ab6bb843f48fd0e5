; gpu: gfx1201
; wrong: buffer_atomic_(add_u32|cmpswap_b32) .*RETURN\n
; right: buffer_atomic_add_u32 .*SCOPE_SYS(?s:.*)buffer_atomic_cmpswap_b32 .*SCOPE_SYS
define amdgpu_kernel void @k(ptr addrspace(8) %buffer) {
  %count = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
  %old = atomicrmw add ptr addrspace(7) %count, i32 1 monotonic
  %looped = atomicrmw nand ptr addrspace(7) %count, i32 %old monotonic
  %local = atomicrmw xor ptr addrspace(7) %count, i32 %looped syncscope("agent") monotonic
  store atomic i32 %local, ptr addrspace(7) %count syncscope("agent") monotonic, align 4
  ret void
}
