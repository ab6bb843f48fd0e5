; gpu: gfx942
; engines:
; right: load_\w+ .*(0x48|offset:72)
declare i32 @__ockl_get_work_dim()

define amdgpu_kernel void @k(ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !0 {
  %dimensions = call i32 @__ockl_get_work_dim()
  store i32 %dimensions, ptr addrspace(1) %out
  ret void
}

!0 = !{i32 64, i32 1, i32 1}
