; wavesmith: compile --gpu gfx942 -O0
; wavesmith: compile --gpu gfx942 -O0 --whole-module
; wavesmith: compile --gpu gfx942 -O0 --open-world
; Each gets a name of its own, though the module has taken a likely one.
@0 = internal addrspace(1) global i32 3
@1 = addrspace(1) global i32 4
@__unnamed_2 = addrspace(1) global i32 5

define amdgpu_kernel void @first() {
  call void @2()
  call void @3()
  ret void
}
define internal void @2() {
  store i32 1, ptr addrspace(1) @0
  store i32 1, ptr addrspace(1) @1
  ret void
}
define void @3() {
  store i32 2, ptr addrspace(1) @__unnamed_2
  ret void
}
define amdgpu_kernel void @second() {
  store i32 2, ptr addrspace(1) @0
  ret void
}

; ---- results ----
; $ compile --gpu gfx942 -O0
; exit 0
; kernel "first" for gfx942: wave64, 0 bytes of LDS
; kernel "second" for gfx942: wave64, 0 bytes of LDS
; $ compile --gpu gfx942 -O0 --whole-module
; exit 0
; kernel "first" for gfx942: wave64, 0 bytes of LDS
; kernel "second" for gfx942: wave64, 0 bytes of LDS
; $ compile --gpu gfx942 -O0 --open-world
; exit 0
; kernel "first" for gfx942: wave64, 0 bytes of LDS
; kernel "second" for gfx942: wave64, 0 bytes of LDS
