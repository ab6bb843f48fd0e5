; gpu: gfx1100
; wrong: v_mad_u64_u32 \S+ \w+, v\d+, v\d+, v\[
; right: v_mul_hi_u32_u24
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i64, ptr addrspace(1) %at.a
  %at.b = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i64, ptr addrspace(1) %at.b
  %at.c = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %id, i32 2
  %c = load i64, ptr addrspace(1) %at.c
  %x = trunc i64 %a to i32
  %y = trunc i64 %b to i32
  %product = call i64 @llvm.amdgcn.mul.u24.i64(i32 %x, i32 %y)
  %r = add i64 %c, %product
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %id
  store i64 %r, ptr addrspace(1) %to
  ret void
}
