; gpu: gfx942
; wrong: (?m)^(\s*\.set\s+)?second\s*[,=]
; right: \.symbol:\s+second\.kd
@second = alias void (), addrspacecast (ptr @first to ptr addrspace(1))
define amdgpu_kernel void @first() {
  ret void
}
