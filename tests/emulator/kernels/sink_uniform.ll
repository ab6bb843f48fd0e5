; Only one side of a uniform branch needs the ballot, so it may sink there.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @sink_uniform(ptr addrspace(1) %out, i32 %wanted) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %odd = trunc i32 %x to i1
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %odd)
  %skip = icmp eq i32 %wanted, 0
  br i1 %skip, label %done, label %use

use:
  %count = call i64 @llvm.ctpop.i64(i64 %mask)
  %narrow = trunc i64 %count to i32
  store i32 %narrow, ptr addrspace(1) %slot
  br label %done

done:
  ret void
}
