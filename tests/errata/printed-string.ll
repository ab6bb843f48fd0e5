; gpu: gfx942
; wrong: %-6s
; right: 1:3:4:8:8:%d%% %-6\.4s %\.2s
@format = private addrspace(4) constant [15 x i8] c"%d%% %-6s %.2s\00"
@word = private addrspace(4) constant [5 x i8] c"done\00"
@buffer = addrspace(1) global [64 x i8] zeroinitializer
declare i32 @printf(ptr addrspace(4), ...)
define ptr addrspace(1) @__printf_alloc(i32 %size) {
  ret ptr addrspace(1) @buffer
}
define amdgpu_kernel void @k(i32 %share) {
  call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 %share, ptr addrspace(4) @word, ptr addrspace(4) @word)
  ret void
}
