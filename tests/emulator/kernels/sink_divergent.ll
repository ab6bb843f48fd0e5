; Below the divergent branch, the first active lane would be another one.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @sink_divergent(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %use, label %done

use:
  store i32 %first, ptr addrspace(1) %slot
  br label %done

done:
  ret void
}
