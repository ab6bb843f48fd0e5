; gpu: gfx942
; flag: --no-opt
; engines: 22
; wrong: v_trunc_f32
; right: s_mul_hi_u32
define amdgpu_kernel void @divide(ptr addrspace(1) %out, ptr addrspace(4) byref([2 x i32]) %pair) {
  %second = getelementptr i8, ptr addrspace(4) %pair, i64 4
  %a = load i32, ptr addrspace(4) %pair, !range !0
  %b = load i32, ptr addrspace(4) %second, !range !0
  %quotient = udiv i32 %a, %b
  store i32 %quotient, ptr addrspace(1) %out
  ret void
}

!0 = !{i32 1, i32 16777216}
