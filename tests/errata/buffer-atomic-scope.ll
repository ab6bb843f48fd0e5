; gpu: gfx942
; wrong: buffer_atomic_(add|cmpswap) .* sc0\n
; right: buffer_atomic_xor .* sc0\n(?s:.*)buffer_store_dword .* sc1
define amdgpu_kernel void @k(ptr addrspace(8) %buffer) {
  %count = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
  %old = atomicrmw add ptr addrspace(7) %count, i32 1 monotonic
  %looped = atomicrmw nand ptr addrspace(7) %count, i32 %old monotonic
  %local = atomicrmw xor ptr addrspace(7) %count, i32 %looped syncscope("agent") monotonic
  store atomic i32 %local, ptr addrspace(7) %count syncscope("agent") monotonic, align 4
  ret void
}
