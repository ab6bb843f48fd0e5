; wavesmith: compile --gpu gfx942
; wavesmith: compile --gpu gfx942 --open-world
; wavesmith: compile --gpu gfx942 --whole-module
; Assembly may read LDS that no instruction loads. Only a plain internal variable may be deleted.
@listed = internal addrspace(3) global [2 x i32] poison
@pinned = internal addrspace(3) global [3 x i32] poison
@exported = addrspace(3) global [4 x i32] poison
@inline = linkonce_odr hidden addrspace(3) global [5 x i32] poison
@plain = internal addrspace(3) global [6 x i32] poison
@idle = addrspace(3) global [100000 x i32] poison
@llvm.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(3) @listed to ptr)], section "llvm.metadata"
@llvm.compiler.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(3) @pinned to ptr)], section "llvm.metadata"

define amdgpu_kernel void @fills_listed(i32 %x) {
  store i32 %x, ptr addrspace(3) @listed
  call void asm sideeffect "ds_read_b32 v1, $0", "v,~{v1},~{memory}"(i32 0)
  ret void
}
define amdgpu_kernel void @fills_pinned(i32 %x) {
  store i32 %x, ptr addrspace(3) @pinned
  call void asm sideeffect "ds_read_b32 v1, $0", "v,~{v1},~{memory}"(i32 0)
  ret void
}
define amdgpu_kernel void @fills_exported(i32 %x) {
  store i32 %x, ptr addrspace(3) @exported
  call void asm sideeffect "ds_read_b32 v1, $0", "v,~{v1},~{memory}"(i32 0)
  ret void
}
define amdgpu_kernel void @fills_inline(i32 %x) {
  store i32 %x, ptr addrspace(3) @inline
  call void asm sideeffect "ds_read_b32 v1, $0", "v,~{v1},~{memory}"(i32 0)
  ret void
}
define amdgpu_kernel void @fills_plain(i32 %x) {
  store i32 %x, ptr addrspace(3) @plain
  call void asm sideeffect "ds_read_b32 v1, $0", "v,~{v1},~{memory}"(i32 0)
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 0
; kernel "fills_listed" for gfx942: wave64, 8 bytes of LDS
; kernel "fills_pinned" for gfx942: wave64, 12 bytes of LDS
; kernel "fills_exported" for gfx942: wave64, 16 bytes of LDS
; kernel "fills_inline" for gfx942: wave64, 20 bytes of LDS
; kernel "fills_plain" for gfx942: wave64, 0 bytes of LDS
; $ compile --gpu gfx942 --open-world
; exit 0
; kernel "fills_listed" for gfx942: wave64, 8 bytes of LDS
; kernel "fills_pinned" for gfx942: wave64, 12 bytes of LDS
; kernel "fills_exported" for gfx942: wave64, 16 bytes of LDS
; kernel "fills_inline" for gfx942: wave64, 20 bytes of LDS
; kernel "fills_plain" for gfx942: wave64, 0 bytes of LDS
; $ compile --gpu gfx942 --whole-module
; exit 0
; kernel "fills_listed" for gfx942: wave64, 8 bytes of LDS
; kernel "fills_pinned" for gfx942: wave64, 12 bytes of LDS
; kernel "fills_exported" for gfx942: wave64, 16 bytes of LDS
; kernel "fills_inline" for gfx942: wave64, 20 bytes of LDS
; kernel "fills_plain" for gfx942: wave64, 0 bytes of LDS
