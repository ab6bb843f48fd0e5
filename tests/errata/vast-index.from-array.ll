; gpu: gfx942
; wrong: (?m)^crashed|^k:.*\s+(;.*\s+)*s_endpgm
; right: global_store_dword
; The index comes from an array that the same run of the pass moves to registers. LLVM 22 then uses
; the load that it has deleted.
define internal i32 @pick(ptr addrspace(5) %table, ptr addrspace(5) %from, i32 %which) {
  %other = getelementptr inbounds i32, ptr addrspace(5) %from, i32 %which
  %more = load i32, ptr addrspace(5) %other
  %bits = load i32, ptr addrspace(5) %from
  %index = sub nsw i32 %bits, 1258291200
  %cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %index
  %value = load i32, ptr addrspace(5) %cell
  %sum = add i32 %value, %more
  ret i32 %sum
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, <4 x i32> %values, i32 %which) {
  %from = alloca [4 x i32], align 16, addrspace(5)
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> <i32 1258291202, i32 1, i32 2, i32 3>, ptr addrspace(5) %from
  store <4 x i32> %values, ptr addrspace(5) %table
  %value = call i32 @pick(ptr addrspace(5) %table, ptr addrspace(5) %from, i32 %which)
  store i32 %value, ptr addrspace(1) %out
  ret void
}
