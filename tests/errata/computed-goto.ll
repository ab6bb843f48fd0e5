; gpu: gfx942
; wrong: \.Ltmp\d|^crashed
; right: (?s)v_cmp.*0x3e8|0x3e8.*v_cmp
@steps = internal addrspace(4) constant [3 x ptr] [ptr blockaddress(@k, %again), ptr blockaddress(@k, %double), ptr blockaddress(@k, %stop)]
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %next
next:
  %pc = phi i32 [ %id, %entry ], [ %later, %again ], [ %later, %double ]
  %sum = phi i32 [ 1, %entry ], [ %more, %again ], [ %twice, %double ]
  %later = add i32 %pc, 1
  %code.at = getelementptr i32, ptr addrspace(1) %in, i32 %pc
  %code = load i32, ptr addrspace(1) %code.at
  %step.at = getelementptr ptr, ptr addrspace(4) @steps, i32 %code
  %step = load ptr, ptr addrspace(4) %step.at
  indirectbr ptr %step, [label %again, label %double, label %stop, label %double]
again:
  %more = add i32 %sum, 1000
  br label %next
double:
  %twice = shl i32 %sum, 1
  br label %next
stop:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  ret void
}
