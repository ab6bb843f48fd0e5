; wavesmith: compile --gpu gfx942
@errno = thread_local(localexec) addrspace(1) global i32 0

define amdgpu_kernel void @fail() {
  store i32 22, ptr addrspace(1) @errno
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[unsupported]: @errno is thread_local, but a GPU has no TLS
