; wavesmith: compile --gpu gfx90a
@block.handle = internal addrspace(1) externally_initialized constant { ptr addrspace(1), i32, i32 } zeroinitializer, section ".amdgpu.kernel.runtime.handle"
@llvm.used = appending addrspace(1) global [2 x ptr] [ptr @block, ptr addrspacecast (ptr addrspace(1) @block.handle to ptr)], section "llvm.metadata"

define internal amdgpu_kernel void @block() !associated !0 {
  ret void
}

define amdgpu_kernel void @parent(ptr addrspace(1) %queue) {
  store ptr addrspace(1) @block.handle, ptr addrspace(1) %queue
  ret void
}

!0 = !{ptr addrspace(1) @block.handle}

; ---- results ----
; $ compile --gpu gfx90a
; exit 0
; kernel "block" for gfx90a: wave64, 0 bytes of LDS
; kernel "parent" for gfx90a: wave64, 0 bytes of LDS
