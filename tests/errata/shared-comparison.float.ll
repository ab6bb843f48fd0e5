; gpu: gfx942
; flag: --no-opt
; wrong: v_cmp_.*\s+s_cbranch_vccn?z .*\s+((;|s_load|s_wait|v_mov).*\s+)*s_cselect
; right: s_and_b64 .*exec(?s:.*)s_cselect
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %first, float %last, i32 %x, i32 %y) {
  %is.empty = fcmp ogt float %first, %last
  %r = select i1 %is.empty, i32 %x, i32 %y
  br i1 %is.empty, label %done, label %work

work:
  store i32 %r, ptr addrspace(1) %out
  br label %done

done:
  ret void
}
