; gpu: gfx1100
; wrong: v_add_co_ci_u32\w* v\d+, \w+, v\d+, v\d+, \w+
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %id
  %all = load <4 x i32>, ptr addrspace(1) %at
  %x = extractelement <4 x i32> %all, i32 0
  %y = extractelement <4 x i32> %all, i32 1
  %low = extractelement <4 x i32> %all, i32 2
  %step = extractelement <4 x i32> %all, i32 3
  %high = add i32 %x, %y
  %high.wide = zext i32 %high to i64
  %upper = shl i64 %high.wide, 32
  %lower = zext i32 %low to i64
  %count = or i64 %upper, %lower
  %step.wide = zext i32 %step to i64
  %sum = call { i64, i1 } @llvm.uadd.with.overflow(i64 %count, i64 %step.wide)
  %wraps = extractvalue { i64, i1 } %sum, 1
  store i1 %wraps, ptr addrspace(1) %at
  ret void
}
