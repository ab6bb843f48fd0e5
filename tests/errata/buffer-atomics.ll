; gpu: gfx942
; wrong: buffer_(load|store)_dword .*(offen|, 0)\n
; right: buffer_load_dword .* sc1(?s:.*)buffer_store_dword .* sc1
define amdgpu_kernel void @k(ptr addrspace(8) %buffer) {
  %flag = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
  %seen = load atomic i32, ptr addrspace(7) %flag syncscope("agent") acquire, align 4
  %next = add i32 %seen, 1
  store atomic i32 %next, ptr addrspace(7) %flag syncscope("agent") release, align 4
  ret void
}
