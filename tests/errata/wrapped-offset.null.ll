; gpu: gfx1100
; wrong: s_add_i32 .*\s+s_cmp_lg_u32 s\d+, -1
; right: s_addc_u32|v_add_co_ci_u32
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, i1 %is.set, i32 %any) {
  %p = select i1 %is.set, ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr null
  %tag = and i32 %any, 3
  %tagged = getelementptr i8, ptr %p, i32 %tag
  store ptr %tagged, ptr addrspace(1) %out
  %same = getelementptr i8, ptr %tagged, i32 4
  br i1 %is.set, label %use, label %end
use:
  store i32 1, ptr %same
  br label %end
end:
  ret void
}
