; gpu: gfx942
; engines:
; wrong: ds_(read|write)
; right: s_cselect_b32 s\d+, (0x6f, 0|0, 0x6f)
@total = internal addrspace(3) global i32 poison
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, i1 %is.wanted, i32 %i) {
  %p = select i1 %is.wanted, ptr addrspacecast (ptr addrspace(3) @total to ptr), ptr null
  %cell = getelementptr inbounds i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 %i
  store i32 111, ptr %cell
  %again = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 %i
  %known = load i32, ptr addrspace(3) %again
  %is.shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
  %answer = select i1 %is.shared, i32 %known, i32 0
  store i32 %answer, ptr addrspace(1) %out
  ret void
}
