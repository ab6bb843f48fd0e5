; gpu: gfx942
; engines:
; wrong: ASMSTART|scratch_load
; right: global_store_dword
; A vast offset into global memory leaves the array alone.
define amdgpu_kernel void @k(ptr addrspace(1) %out, <4 x i32> %values, i32 %index) {
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> %values, ptr addrspace(5) %table
  %cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %index
  %value = load i32, ptr addrspace(5) %cell
  %flat = addrspacecast ptr addrspace(1) %out to ptr
  %far = add nsw i32 %index, 16777216
  %place = getelementptr inbounds i32, ptr %flat, i32 %far
  store i32 %value, ptr %place
  ret void
}
