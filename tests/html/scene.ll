; Two kernels with different bounds share @stage. One kernel needs MFMA, and one much LDS.
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [10000 x i32] poison

define internal void @_Z5stagePPii(ptr addrspace(1) %table, i32 %i) noinline !dbg !3 {
entry:
  %row = load ptr, ptr addrspace(1) %table, !dbg !5
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %slot = getelementptr i32, ptr %row, i32 %n
  store i32 %n, ptr %slot, !dbg !6
  %next = add i32 %n, 1
  %more = icmp ult i32 %next, %i, !dbg !7
  br i1 %more, label %loop, label %done, !dbg !7
done:
  ret void
}

define amdgpu_kernel void @blur(ptr addrspace(1) %table) "amdgpu-flat-work-group-size"="64,128" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %scaled = mul i32 %lane, 3
  call void @_Z5stagePPii(ptr addrspace(1) %table, i32 %scaled)
  ret void
}

define amdgpu_kernel void @sharpen(ptr addrspace(1) %table, i32 %n) "amdgpu-flat-work-group-size"="64,512" {
  call void @_Z5stagePPii(ptr addrspace(1) %table, i32 %n)
  ret void
}

define internal <4 x float> @product(float %a) noinline {
  %c = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %a, float %a, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  ret <4 x float> %c
}

define amdgpu_kernel void @multiply(ptr addrspace(1) %out, float %a) {
  %c = call <4 x float> @product(float %a)
  store <4 x float> %c, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @tiled(i32 %n) "amdgpu-flat-work-group-size"="256,256" {
  %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %n
  store volatile i32 %n, ptr addrspace(3) %slot
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "scene.hip", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "stage", file: !1, line: 10, type: !4, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 11, column: 3, scope: !3)
!6 = !DILocation(line: 13, column: 5, scope: !3)
!7 = !DILocation(line: 12, column: 3, scope: !3)
