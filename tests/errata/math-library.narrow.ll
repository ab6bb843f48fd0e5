; gpu: gfx1100 -O0
; wrong: Cannot select|no libcall|library call|^crashed
; right: __ocml_tanh_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [1 x bfloat], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load bfloat, ptr addrspace(1) %at.a
  %parts = call { bfloat, bfloat } @llvm.modf(bfloat %a)
  %fraction = extractvalue { bfloat, bfloat } %parts, 0
  %r = call bfloat @llvm.tanh(bfloat %fraction)
  %to = getelementptr bfloat, ptr addrspace(1) %out, i32 %id
  store bfloat %r, ptr addrspace(1) %to
  ret void
}
