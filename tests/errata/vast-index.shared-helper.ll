; gpu: gfx942
; engines:
; right: v_lshlrev_b32 v\d+, 8,
; One helper takes a vast constant and an index. The index must still fold, for the assembly's sake.
define internal i32 @least(i32 %a, i32 %b) {
  %is_less = icmp slt i32 %a, %b
  %least = select i1 %is_less, i32 %a, i32 %b
  ret i32 %least
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %number) {
  %amounts = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> <i32 1, i32 2, i32 4, i32 8>, ptr addrspace(5) %amounts
  %clamped = call i32 @least(i32 %number, i32 2000000000)
  %index = call i32 @least(i32 4, i32 3)
  %cell = getelementptr inbounds i32, ptr addrspace(5) %amounts, i32 %index
  %amount = load i32, ptr addrspace(5) %cell
  %shifted = call i32 asm "v_lshlrev_b32 $0, $1, $2", "=v,n,v"(i32 %amount, i32 %clamped)
  store i32 %shifted, ptr addrspace(1) %out
  ret void
}
