; gpu: gfx803
; wrong: (?m)^k:\s*(;.*\n\s*)*\.
; right: (?s)s_trap 2\s+s_endpgm.*(user_sgpr_queue_ptr 1|hidden_queue_ptr)
; said: kernel_without_end
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  %r = udiv i32 %x, 0
  store i32 %r, ptr addrspace(1) poison
  ret void
}
