; gpu: gfx1100
; wrong: v_dot4
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b, i32 %c, i32 %d, i32 %start) {
  %w = and i32 %a, 4095
  %x = and i32 %b, 4095
  %y = and i32 %c, 4095
  %z = and i32 %d, 4095
  %one = mul i32 %w, %x
  %two = mul i32 %y, %z
  %part = add i32 %one, %start
  %r = add i32 %part, %two
  store i32 %r, ptr addrspace(1) %out
  ret void
}
