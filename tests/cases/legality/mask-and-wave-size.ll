; wavesmith: compile --gpu gfx1201 --wavefront-size 64
; wavesmith: compile --gpu gfx1201
define amdgpu_kernel void @vote(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %is.low = icmp ult i32 %id, 7
  %mask = call i32 @llvm.amdgcn.ballot.i32(i1 %is.low)
  store i32 %mask, ptr addrspace(1) %out
  ret void
}

; ---- results ----
; $ compile --gpu gfx1201 --wavefront-size 64
; exit 1
; error[illegal-intrinsic]: @vote calls @llvm.amdgcn.ballot.i32(i1), which gfx1201 in wave64 cannot run: a 32-bit mask does not fit a wave of 64 lanes, so use llvm.amdgcn.ballot.i64; with these types and immediates it is legal in wave32 on gfx1010, gfx1011, gfx1012, gfx1013, gfx1030, gfx1031, gfx1032, gfx1033, gfx1034, gfx1035, gfx1036, gfx1100, gfx1101, gfx1102, gfx1103, gfx1150, gfx1151, gfx1152, gfx1153, gfx1200, gfx1201, gfx1250, gfx1251, gfx10-1-generic, gfx10-3-generic, gfx11-generic, gfx12-generic
; $ compile --gpu gfx1201
; exit 0
; kernel "vote" for gfx1201: wave32, 0 bytes of LDS
