; wavesmith: compile --gpu gfx1201
define amdgpu_kernel void @copy(ptr addrspace(1) %from, ptr addrspace(1) %to) {
  %all = load <vscale x 2 x double>, ptr addrspace(1) %from
  store <vscale x 2 x double> %all, ptr addrspace(1) %to
  ret void
}

; ---- results ----
; $ compile --gpu gfx1201
; exit 1
; error[unsupported]: @copy uses a scalable vector, which AMD GPUs do not have
