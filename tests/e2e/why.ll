; Each «a|b» is one thing to change. The comment on its line has the reason that must name it.
target triple = "amdgcn-amd-amdhsa"
%pair = type { i32, «i32|i64» } ; function typed

@table = internal unnamed_addr addrspace(4) constant [2 x i32] [i32 1, i32 «2|3»] ; variable table
@tile = internal addrspace(3) global [«64|128» x i32] poison ; variable tile
@counter = protected addrspace(1) externally_initialized global i32 «0|5» ; variable counter
@.str.1 = private unnamed_addr addrspace(4) constant [3 x i8] c"«ab|cd»\00" ; function text

declare i32 @llvm.amdgcn.workitem.id.x()

define internal i32 @leaf(i32 %x) {
  %y = mul i32 %x, «3|5» ; function leaf
  ret i32 %y
}

define internal i32 @middle(i32 %x) «nounwind|nounwind cold» { ; attribute middle cold
  %y = call i32 @leaf(i32 %x)
  %z = «add|xor» i32 %y, %x ; function middle
  ret i32 %z
}

define internal i32 @spare(i32 %x) {
  %y = sub i32 9, %x
  ret i32 %y
}

define internal i32 @slow(i32 %x) noinline {
  %y = udiv i32 «77|78», %x ; function slow
  ret i32 %y
}

define amdgpu_kernel void @first(ptr addrspace(1) %out, i32 %n) "amdgpu-flat-work-group-size"="1,«256|128»" { ; bound first amdgpu-flat-work-group-size
  %v = call i32 @middle(i32 %n)
  store «|volatile» i32 %v, ptr addrspace(1) %out ; function first
  ret void
}

define amdgpu_kernel void @second(ptr addrspace(1) %out, i32 %n) «|"amdgpu-waves-per-eu"="2,4"» { ; bound second amdgpu-waves-per-eu
  %at = getelementptr i32, ptr addrspace(4) @table, i32 %n
  %t = load i32, ptr addrspace(4) %at, !range !0
  %v = call i32 @leaf(i32 %t)
  store i32 %v, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @tiled(ptr addrspace(1) %out, i32 %n) !reqd_work_group_size !1 {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  %v = atomicrmw add ptr addrspace(3) %at, i32 %n monotonic
  %w = «call i32 @leaf|call i32 @spare»(i32 %v) ; function tiled
  store i32 %w, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @typed(ptr addrspace(1) %out, i32 %n) "amdgpu-unroll-threshold"="«100|200»" { ; attribute typed amdgpu-unroll-threshold
  %at = getelementptr %pair, ptr addrspace(1) %out, i32 %n
  %c = load i32, ptr addrspace(1) @counter
  store i32 %c, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @text(ptr addrspace(1) %out) {
  store ptr addrspace(4) @.str.1, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @narrow(ptr addrspace(1) %out, i32 %n) "amdgpu-flat-work-group-size"="1,«64|512»" { ; bound narrow amdgpu-flat-work-group-size
  %v = call i32 @slow(i32 %n)
  store i32 %v, ptr addrspace(1) %out
  %w = call i32 @slow(i32 %v)
  store volatile i32 %w, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @neighbour(ptr addrspace(1) %out, i32 %n) "amdgpu-flat-work-group-size"="1,128" {
  %v = call i32 @slow(i32 %n)
  store i32 %v, ptr addrspace(1) %out, align «4|8» ; function neighbour
  ret void
}

!0 = !{i32 0, i32 «10|20»} ; function second
!1 = !{i32 «64|32», i32 1, i32 1} ; bound tiled reqd_work_group_size
