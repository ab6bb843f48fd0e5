; wavesmith: compile --gpu gfx1100
@handler = addrspace(1) global ptr @narrow

define void @narrow() "target-features"="+wavefrontsize32" {
  ret void
}

define amdgpu_kernel void @wide() "target-features"="+wavefrontsize64" {
  %function = load ptr, ptr addrspace(1) @handler
  call void %function()
  ret void
}

; ---- results ----
; $ compile --gpu gfx1100
; exit 1
; error[wave-size]: @wide has wavefrontsize64, but can call @narrow, which has wavefrontsize32
