; gpu: gfx90a
; wrong: stackguard|stack_chk|^crashed
; right: s_endpgm
define amdgpu_kernel void @k(i32 %at) sspreq {
  %bytes = alloca [32 x i8], addrspace(5)
  %byte = getelementptr i8, ptr addrspace(5) %bytes, i32 %at
  store volatile i8 1, ptr addrspace(5) %byte
  ret void
}
