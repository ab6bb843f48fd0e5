; gpu: gfx1100 -O0
; wrong: \A([^7]|7{1,3}[^7])*\z
; right: 0x7777
; The constant that goes round the inner loop is nowhere in the wrong code.
define amdgpu_kernel void @k(ptr addrspace(1) %out, i1 %skips, i32 %n) {
entry:
  br i1 %skips, label %second, label %first
first:
  %i = phi i32 [ %n, %entry ], [ 30583, %first ], [ %j, %second ]
  store volatile i32 %i, ptr addrspace(1) %out
  %stays = load volatile i1, ptr addrspace(1) %out
  br i1 %stays, label %first, label %second
second:
  %j = phi i32 [ %n, %entry ], [ %i, %first ]
  %returns = load volatile i1, ptr addrspace(1) %out
  br i1 %returns, label %first, label %end
end:
  ret void
}
