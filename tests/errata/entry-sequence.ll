; gpu: gfx1250
; wrong: (?m)^k:\s*(;.*\n\s*)*s_
; right: (?m)^k:\s*(;.*\n\s*)*(global_wb\s+v_nop|\.ascii\s+"\|\\000\\013\\356(\\000){11}~")
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [1 x i32], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load i32, ptr addrspace(1) %at.a
  %r = add i32 %a, 1
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
