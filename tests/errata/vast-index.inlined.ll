; gpu: gfx942
; wrong: (?m)^\w+:.*\s+(;.*\s+)*s_endpgm
; right: global_store_dword
; The index turns constant once its array is in registers. Each kernel brings the bias another way.

; As the bits of a float.
define internal i32 @bits_of(float %number) {
  %slot = alloca float, addrspace(5)
  store float %number, ptr addrspace(5) %slot
  %bits = load i32, ptr addrspace(5) %slot
  ret i32 %bits
}

define internal i32 @as_bits.pick(<4 x i32> %values, i32 %bits) {
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> %values, ptr addrspace(5) %table
  %bias = call i32 @bits_of(float 8388608.0)
  %index = sub nsw i32 %bits, %bias
  %cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %index
  %value = load i32, ptr addrspace(5) %cell
  ret i32 %value
}

define amdgpu_kernel void @as_bits(ptr addrspace(1) %out, <4 x i32> %values, i32 %bits) {
  %known = udiv i32 -1778384894, 2
  %fixed = call i32 @as_bits.pick(<4 x i32> %values, i32 %known)
  %free = call i32 @as_bits.pick(<4 x i32> %values, i32 %bits)
  %value = add i32 %fixed, %free
  store i32 %value, ptr addrspace(1) %out
  ret void
}

; In a field that a constructor sets.
define internal void @construct(ptr addrspace(5) %this) {
  %field = getelementptr inbounds {float, i32}, ptr addrspace(5) %this, i32 0, i32 1
  store i32 1258291200, ptr addrspace(5) %field
  ret void
}

define internal i32 @in_field.read(ptr addrspace(5) %table, i32 %bits) {
  %object = alloca {float, i32}, addrspace(5)
  call void @construct(ptr addrspace(5) %object)
  %field = getelementptr inbounds {float, i32}, ptr addrspace(5) %object, i32 0, i32 1
  %bias = load i32, ptr addrspace(5) %field
  %index = sub nsw i32 %bits, %bias
  %cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %index
  %value = load i32, ptr addrspace(5) %cell
  ret i32 %value
}

define internal i32 @in_field.pick(<4 x i32> %values, i32 %bits) {
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> %values, ptr addrspace(5) %table
  %value = call i32 @in_field.read(ptr addrspace(5) %table, i32 %bits)
  ret i32 %value
}

define amdgpu_kernel void @in_field(ptr addrspace(1) %out, <4 x i32> %values, i32 %bits) {
  %known = udiv i32 -1778384894, 2
  %fixed = call i32 @in_field.pick(<4 x i32> %values, i32 %known)
  %free = call i32 @in_field.pick(<4 x i32> %values, i32 %bits)
  %value = add i32 %fixed, %free
  store i32 %value, ptr addrspace(1) %out
  ret void
}

; Through a reference.
define internal void @fill(ptr addrspace(5) %slot) {
  store i32 1258291200, ptr addrspace(5) %slot
  ret void
}

define internal i32 @by_reference.read(ptr addrspace(5) %table, i32 %bits) {
  %slot = alloca i32, addrspace(5)
  call void @fill(ptr addrspace(5) %slot)
  %bias = load i32, ptr addrspace(5) %slot
  %index = sub nsw i32 %bits, %bias
  %cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %index
  %value = load i32, ptr addrspace(5) %cell
  ret i32 %value
}

define internal i32 @by_reference.pick(<4 x i32> %values, i32 %bits) {
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> %values, ptr addrspace(5) %table
  %value = call i32 @by_reference.read(ptr addrspace(5) %table, i32 %bits)
  ret i32 %value
}

define amdgpu_kernel void @by_reference(ptr addrspace(1) %out, <4 x i32> %values, i32 %bits) {
  %known = udiv i32 -1778384894, 2
  %fixed = call i32 @by_reference.pick(<4 x i32> %values, i32 %known)
  %free = call i32 @by_reference.pick(<4 x i32> %values, i32 %bits)
  %value = add i32 %fixed, %free
  store i32 %value, ptr addrspace(1) %out
  ret void
}

; Copied from a constant.
@bias = internal addrspace(4) constant [1 x i32] [i32 1258291200]

define internal i32 @copied.pick(<4 x i32> %values, i32 %bits) {
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> %values, ptr addrspace(5) %table
  %slot = alloca i32, addrspace(5)
  call void @llvm.memcpy(ptr addrspace(5) %slot, ptr addrspace(4) @bias, i32 4, i1 false)
  %bias = load i32, ptr addrspace(5) %slot
  %index = sub nsw i32 %bits, %bias
  %cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %index
  %value = load i32, ptr addrspace(5) %cell
  ret i32 %value
}

define amdgpu_kernel void @copied(ptr addrspace(1) %out, <4 x i32> %values, i32 %bits) {
  %known = udiv i32 -1778384894, 2
  %fixed = call i32 @copied.pick(<4 x i32> %values, i32 %known)
  %free = call i32 @copied.pick(<4 x i32> %values, i32 %bits)
  %value = add i32 %fixed, %free
  store i32 %value, ptr addrspace(1) %out
  ret void
}

; Shifted into place.
define internal i32 @exponent(i32 %width) {
  %bits = shl i32 150, %width
  ret i32 %bits
}

define internal i32 @shifted.pick(<4 x i32> %values, i32 %bits) {
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> %values, ptr addrspace(5) %table
  %bias = call i32 @exponent(i32 23)
  %index = sub nsw i32 %bits, %bias
  %cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %index
  %value = load i32, ptr addrspace(5) %cell
  ret i32 %value
}

define amdgpu_kernel void @shifted(ptr addrspace(1) %out, <4 x i32> %values, i32 %bits) {
  %known = udiv i32 -1778384894, 2
  %fixed = call i32 @shifted.pick(<4 x i32> %values, i32 %known)
  %free = call i32 @shifted.pick(<4 x i32> %values, i32 %bits)
  %value = add i32 %fixed, %free
  store i32 %value, ptr addrspace(1) %out
  ret void
}

; Out of sight, but the index itself comes from a sum of floats.
define internal i32 @in_sum.pick(<4 x i32> %values, i32 %bits) {
  %table = alloca [4 x i32], align 16, addrspace(5)
  store <4 x i32> %values, ptr addrspace(5) %table
  %bias = mul i32 153600, 8192
  %index = sub nsw i32 %bits, %bias
  %cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %index
  %value = load i32, ptr addrspace(5) %cell
  ret i32 %value
}

define amdgpu_kernel void @in_sum(ptr addrspace(1) %out, <4 x i32> %values, i32 %bits) {
  %sum = fadd float 1.0, 8388608.0
  %known = bitcast float %sum to i32
  %fixed = call i32 @in_sum.pick(<4 x i32> %values, i32 %known)
  %free = call i32 @in_sum.pick(<4 x i32> %values, i32 %bits)
  %value = add i32 %fixed, %free
  store i32 %value, ptr addrspace(1) %out
  ret void
}
