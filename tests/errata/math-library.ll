; gpu: gfx942
; wrong: Cannot select|no libcall|library call|^crashed
; right: v_trig_preop_f64
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at.a = getelementptr [2 x <2 x double>], ptr addrspace(1) %in, i32 %id, i32 0
  %a = load <2 x double>, ptr addrspace(1) %at.a
  %at.b = getelementptr [2 x <2 x double>], ptr addrspace(1) %in, i32 %id, i32 1
  %b = load <2 x double>, ptr addrspace(1) %at.b
  %both = call { <2 x double>, <2 x double> } @llvm.sincos(<2 x double> %a)
  %cos = extractvalue { <2 x double>, <2 x double> } %both, 1
  %log = call <2 x double> @llvm.log(<2 x double> %b)
  %r = call <2 x double> @llvm.pow(<2 x double> %log, <2 x double> %cos)
  %to = getelementptr <2 x double>, ptr addrspace(1) %out, i32 %id
  store <2 x double> %r, ptr addrspace(1) %to
  ret void
}
