; gpu: gfx942
; engines: 23
; wrong: v_dot4
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b, i32 %c, i32 %d, i32 %start) {
  %w = and i32 %a, 255
  %x = and i32 %b, 255
  %z = and i32 %d, 255
  %one = mul i32 %w, %x
  %signed = ashr i32 %c, 24
  %y = and i32 %signed, 65535
  %two = mul i32 %y, %z
  %part = add i32 %one, %start
  %r = add i32 %part, %two
  store i32 %r, ptr addrspace(1) %out
  ret void
}
