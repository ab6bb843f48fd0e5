; gpu: gfx1100
; flag: --no-opt
; wrong: v_sub_nc_u32\w* v\d+, v\d+, v\d+
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %left = insertelement <2 x i32> <i32 poison, i32 -1>, i32 %x, i32 0
  %right = insertelement <2 x i32> <i32 4096, i32 poison>, i32 %x, i32 1
  %both = or <2 x i32> %left, %right
  %first = extractelement <2 x i32> %both, i32 0
  %second = extractelement <2 x i32> %both, i32 1
  %r = sub i32 %first, %second
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
