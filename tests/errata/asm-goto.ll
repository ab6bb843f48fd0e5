; gpu: gfx942
; wrong: failed to annotate|^crashed
; refused: has_asm_goto
define amdgpu_kernel void @k(ptr addrspace(1) %flags) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %flag = getelementptr i32, ptr addrspace(1) %flags, i32 %id
  br label %try
try:
  callbr void asm sideeffect "s_cbranch_scc1 ${0:l}", "!i"() to label %wait [label %try]
wait:
  %seen = load volatile i32, ptr addrspace(1) %flag
  switch i32 %seen, label %done [ i32 7, label %try
                                  i32 9, label %wait ]
done:
  ret void
}
