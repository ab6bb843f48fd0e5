; wavesmith: compile --gpu gfx942 --emit llvm --no-opt
; show: store i32
; A function whose address is in prefix or prologue data may be given any pointer.
define internal void @in_prefix(ptr %p) {
  store i32 1, ptr %p
  ret void
}
define internal void @in_prologue(ptr %p) {
  store i32 2, ptr %p
  ret void
}
define internal void @only_called(ptr %p) {
  store i32 3, ptr %p
  ret void
}
define internal void @holder() prefix i64 sub (i64 ptrtoint (ptr @in_prefix to i64), i64 ptrtoint (ptr @holder to i64)) prologue i64 sub (i64 ptrtoint (ptr @in_prologue to i64), i64 ptrtoint (ptr @holder to i64)) {
  ret void
}
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %p = addrspacecast ptr addrspace(1) %out to ptr
  call void @in_prefix(ptr %p)
  call void @in_prologue(ptr %p)
  call void @only_called(ptr %p)
  store ptr @holder, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 --emit llvm --no-opt
; exit 0
; remark[flat-access]: an access in @in_prefix stays flat: the pointer is an argument of a function that is called indirectly
;   causes: argument 0 of @in_prefix may come from a call through a pointer
;   note: call that function directly instead of through a pointer, pass small data by value, or give it its address space if that is always the same: addrspace(1) for global memory, 3 for LDS or 5 for the stack
;   note: one more function has a few such accesses
; kernel "k" for gfx942: wave64, 0 bytes of LDS
; | store i32 1, ptr %p, align 4
; | store i32 2, ptr %p, align 4
; | store i32 3, ptr addrspace(1) %p.global, align 4
