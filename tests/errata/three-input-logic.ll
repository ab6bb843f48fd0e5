; gpu: gfx950 -O0
; wrong: bitop3:0x(?:72|ca)
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [3 x i32], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i32, ptr addrspace(1) %at.a
  %at.b = getelementptr [3 x i32], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load i32, ptr addrspace(1) %at.b
  %at.c = getelementptr [3 x i32], ptr addrspace(1) %in, i32 %id, i32 2
  %c = load i32, ptr addrspace(1) %at.c
  %t = and i32 %c, %a
  %not = xor i32 %t, -1
  %x = xor i32 %b, %t
  %y = or i32 %x, %t
  %r = and i32 %y, %not
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
