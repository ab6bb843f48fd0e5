; y[i] = a * x[i] + y[i] for every i below n. Launch it with work-groups of 256 work-items.
;
;   wavesmith compile examples/saxpy.ll --gpu gfx942 -o saxpy.hsaco

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @saxpy(i32 %n, float %a, ptr addrspace(1) noalias readonly %x,
                                 ptr addrspace(1) noalias %y) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 256
  %i = add i32 %first, %item
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %update, label %done

update:
  %index = zext i32 %i to i64
  %x.address = getelementptr inbounds float, ptr addrspace(1) %x, i64 %index
  %y.address = getelementptr inbounds float, ptr addrspace(1) %y, i64 %index
  %x.value = load float, ptr addrspace(1) %x.address, align 4
  %y.value = load float, ptr addrspace(1) %y.address, align 4
  %result = call float @llvm.fma.f32(float %a, float %x.value, float %y.value)
  store float %result, ptr addrspace(1) %y.address, align 4
  br label %done

done:
  ret void
}

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
declare float @llvm.fma.f32(float, float, float)

attributes #0 = { "amdgpu-flat-work-group-size"="256,256" }
