; gpu: gfx942
; flag: --no-opt
; wrong: (?s)ds_read_b32.*ds_write
; right: (?s)ds_write.*ds_read_b32
@table = internal addrspace(3) global [8 x i32] poison, align 16

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %low = and i32 %id, 3
  %bits = call range(i32 1258291200, 1258291204) i32 asm "v_or_b32 $0, 0x4b000000, $1", "=v,v"(i32 %low) memory(none)
  %values = load <4 x i32>, ptr addrspace(1) %in
  store <4 x i32> %values, ptr addrspace(3) @table
  %index = add nsw i32 %bits, -1258291200
  %bytes = shl nsw i32 %index, 2
  %cell = getelementptr inbounds i8, ptr addrspace(3) @table, i32 %bytes
  %value = load i32, ptr addrspace(3) %cell
  store i32 %value, ptr addrspace(1) %out
  ret void
}
