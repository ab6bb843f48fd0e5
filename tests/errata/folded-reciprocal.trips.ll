; gpu: gfx942
; engines:
; wrong: s_cbranch|v_rcp_f32
define internal float @inverse(float %x) {
  %inverse = call float @llvm.amdgcn.rcp(float %x)
  ret float %inverse
}

; The loop is unrolled only if its count is folded in good time.
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %four = call float @inverse(float 0.25)
  %count = fptoui float %four to i32
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr addrspace(1) %out
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %end
end:
  ret void
}
