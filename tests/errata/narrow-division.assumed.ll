; gpu: gfx942
; flag: --no-opt
; engines: 22
; wrong: v_trunc_f32
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b) {
  %x = zext i32 %a to i64
  %y = zext i32 %b to i64
  %x.fits = icmp ult i64 %x, 16777216
  %y.fits = icmp ult i64 %y, 16777216
  call void @llvm.assume(i1 %x.fits)
  call void @llvm.assume(i1 %y.fits)
  %quotient = udiv i64 %x, %y
  store i64 %quotient, ptr addrspace(1) %out
  ret void
}
