; gpu: gfx942
; wrong: v_mov_b32_e32 v\d+, 1\n
; right: load_\w+ .*(0x48|offset:72)
define amdgpu_kernel void @k(ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !0 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %at = getelementptr i16, ptr addrspace(4) %hidden, i64 32
  %dimensions = load i16, ptr addrspace(4) %at
  store i16 %dimensions, ptr addrspace(1) %out
  ret void
}

!0 = !{i32 64, i32 1, i32 1}
