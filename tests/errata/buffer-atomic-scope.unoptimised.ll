; gpu: gfx942
; wrong: buffer_atomic_(add|cmpswap) .* sc0\n
; right: buffer_atomic_add .* sc1(?s:.*)buffer_atomic_cmpswap .* sc1
define amdgpu_kernel void @k(ptr addrspace(8) %buffer) noinline optnone {
  %count = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
  %old = atomicrmw add ptr addrspace(7) %count, i32 1 monotonic
  %looped = atomicrmw nand ptr addrspace(7) %count, i32 %old monotonic
  ret void
}
