; The call may cross the uniform branch, and must stop above the divergent one.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @sink_partway(ptr addrspace(1) %out, i32 %wanted) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  %skip = icmp eq i32 %wanted, 0
  br i1 %skip, label %done, label %choose

choose:
  store i32 %wanted, ptr addrspace(1) %slot
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %use, label %done

use:
  store i32 %first, ptr addrspace(1) %slot
  br label %done

done:
  ret void
}
