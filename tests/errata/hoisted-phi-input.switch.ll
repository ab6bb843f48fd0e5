; gpu: gfx1100
; flag: --no-opt
; engines:
; right: global_store_b32
define amdgpu_kernel void @k(ptr addrspace(1) %out, <4 x float> %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %z = extractelement <4 x float> %all, i32 2
  switch i32 %id, label %end [ i32 1, label %loop  i32 5, label %loop ]
loop:
  %sum = phi float [ %z, %entry ], [ %z, %entry ], [ %next, %loop ]
  %next = fadd float %sum, 1.0
  %again = fcmp olt float %next, 9.0
  br i1 %again, label %loop, label %end
end:
  %r = phi float [ 0.0, %entry ], [ %z, %loop ]
  store float %r, ptr addrspace(1) %out
  ret void
}
