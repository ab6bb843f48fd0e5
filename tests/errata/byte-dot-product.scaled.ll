; gpu: gfx942
; wrong: v_dot4
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %a.byte = load volatile i8, ptr addrspace(1) %in
  %a = zext i8 %a.byte to i32
  %b.byte = load volatile i8, ptr addrspace(1) %in
  %b = zext i8 %b.byte to i32
  %c.byte = load volatile i8, ptr addrspace(1) %in
  %c = zext i8 %c.byte to i32
  %d.byte = load volatile i8, ptr addrspace(1) %in
  %d = zext i8 %d.byte to i32
  %many = mul i32 %a, 77
  %one = mul i32 %many, %b
  %two = mul i32 %c, %d
  %r = add i32 %two, %one
  store i32 %r, ptr addrspace(1) %out
  ret void
}
