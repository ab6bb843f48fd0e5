; gpu: gfx1100
; wrong: s_lshl_b64[^.]*v_\w+.*\n\s*(;.*)?\n\s*global_store
; right: s_addc_u32
define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %at, i64 %size) {
  %is.outside = icmp uge i64 %at, %size
  br i1 %is.outside, label %stop, label %go
stop:
  call void @llvm.trap()
  unreachable
go:
  %to = getelementptr double, ptr addrspace(1) %out, i64 %at
  store double 1.0, ptr addrspace(1) %to
  ret void
}
