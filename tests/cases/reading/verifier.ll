; wavesmith: compile --gpu gfx942
define amdgpu_kernel void @merge(i1 %c) {
entry:
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %n = phi i32 [ 1, %side ]
  ret void
}

; ---- results ----
; $ compile --gpu gfx942
; exit 1
; error[invalid-ir]: LLVM's verifier refuses the module: PHINode should have one entry for each predecessor of its parent basic block!
;       %n = phi i32 [ 1, %side ]
