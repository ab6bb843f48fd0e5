; wavesmith: compile --gpu gfx90a --no-opt --emit asm
; wavesmith: compile --gpu gfx90a --no-opt --emit asm --global-isel
; show: _atomic_
define internal void @count(ptr %counters) noinline {
  %slot = getelementptr inbounds i32, ptr %counters, i64 5
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %old = atomicrmw xchg ptr %slot, i32 %id syncscope("agent") monotonic
  ret void
}

define amdgpu_kernel void @tally(ptr addrspace(1) %counters) {
  %flat = addrspacecast ptr addrspace(1) %counters to ptr
  call void @count(ptr %flat)
  ret void
}

; ---- results ----
; $ compile --gpu gfx90a --no-opt --emit asm
; exit 0
; kernel "tally" for gfx90a: wave64, 0 bytes of LDS
; | global_atomic_swap v[0:1], v2, off offset:20
; $ compile --gpu gfx90a --no-opt --emit asm --global-isel
; exit 0
; kernel "tally" for gfx90a: wave64, 0 bytes of LDS
; | global_atomic_swap v[0:1], v2, off offset:20
