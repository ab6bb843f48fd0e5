; gpu: gfx942
; wrong: v_dot4
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b, i32 %c, i32 %d, i32 %start) {
  %w = and i32 %a, 255
  %x = and i32 %b, 255
  %z = and i32 %d, 255
  %one = mul i32 %w, %x
  %y = and i32 %c, 255
  %two = mul i32 %y, %z
  %small = lshr i32 %start, 4
  %twice = add i32 %two, %small
  %part = lshr i32 %twice, 1
  %r = add i32 %part, %one
  store i32 %r, ptr addrspace(1) %out
  ret void
}
