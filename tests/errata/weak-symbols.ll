; gpu: gfx942 -O0
; wrong: \.weak\s+(tuning|report)
; right: s_trap
@tuning = extern_weak addrspace(1) global i32
declare extern_weak void @report()
define amdgpu_kernel void @k(ptr addrspace(1) %out, i1 %verbose) {
  store ptr addrspace(1) @tuning, ptr addrspace(1) %out
  br i1 %verbose, label %tell, label %done
tell:
  call void @report()
  br label %done
done:
  ret void
}
