//! Snapshots of the units' text. The inputs are laid out as LLVM prints them.

use expect_test::expect;

use super::*;

fn units(text: &str) -> String {
    match Cut::new(text.to_owned(), true, &Cancel::default()).unwrap() {
        Ok(cut) => {
            let texts: Vec<_> = (0..cut.units.len()).map(|unit| cut.render(unit).text).collect();
            texts.join("-----\n")
        }
        Err(whole) => whole.reason,
    }
}

#[test]
fn a_unit_shows_nothing_of_the_modules_numbering() {
    let text = r#"source_filename = "a.hip"
%0 = type { i8 }
%1 = type { i16 }
%pair.7 = type { i32, i32 }
$callee = comdat any
@.str.4 = private unnamed_addr addrspace(4) constant [9 x i8] c"@k; #3 !5"
@__hip_cuid_1f = addrspace(1) global i8 0
define linkonce_odr hidden void @callee() #3 comdat {
  call void asm "s_nop 0", ""(), !srcloc !6
  call void @inner(ptr addrspace(4) @.str.4)
  ret void
}
define internal void @inner(ptr addrspace(4) %0) {
  %2 = load %1, ptr addrspace(4) %0, align 2
  ret void
}
; Function Attrs: nounwind
define amdgpu_kernel void @k(ptr %0) #3 {
  %2 = load %pair.7, ptr %0, align 4, !noundef !5
  call void @callee()
  ret void
}
attributes #3 = { nounwind }
!5 = !{}
!6 = !{i64 1234}
"#;
    expect![[r#"
        %pair = type { i32, i32 }
        %1 = type { i16 }
        !0 = !{}
        @.str.ac34bb07_0 = linkonce_odr hidden unnamed_addr addrspace(4) constant [9 x i8] c"@k; #3 !5"
        define amdgpu_kernel void @k(ptr %0) #0 {
          %2 = load %pair, ptr %0, align 4, !noundef !0
          call void @callee()
          ret void
        }
        attributes #0 = { nounwind }
        define internal void @callee() #0 {
          call void asm "s_nop 0", ""()
          call void @inner(ptr addrspace(4) @.str.ac34bb07_0)
          ret void
        }
        define internal void @inner(ptr addrspace(4) %0) {
          %2 = load %1, ptr addrspace(4) %0, align 2
          ret void
        }
    "#]]
    .assert_eq(&units(text));
}

#[test]
fn each_variable_has_one_home_unless_a_copy_cannot_show() {
    let text = r#"@count = internal addrspace(1) global i32 0, align 4
@table = protected addrspace(4) constant <{ i8, ptr addrspace(1) }> <{ i8 1, ptr addrspace(1) @count }>, section "a, b", align 8
@tile = internal addrspace(3) global i32 poison, align 4
@llvm.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(4) @table to ptr)], section "llvm.metadata"
define amdgpu_kernel void @a() {
  store ptr addrspace(4) @table, ptr addrspace(3) @tile, align 4
  ret void
}
define amdgpu_kernel void @b() {
  store ptr addrspace(3) @tile, ptr addrspace(1) @count, align 4
  ret void
}
"#;
    expect![[r#"
        @table = available_externally protected addrspace(4) constant <{ i8, ptr addrspace(1) }> <{ i8 1, ptr addrspace(1) @count }>, align 8
        @tile = internal addrspace(3) global i32 poison, align 4
        @count = external hidden addrspace(1) global i32, align 4
        define amdgpu_kernel void @a() {
          store ptr addrspace(4) @table, ptr addrspace(3) @tile, align 4
          ret void
        }
        -----
        @tile = internal addrspace(3) global i32 poison, align 4
        @count = external hidden addrspace(1) global i32, align 4
        define amdgpu_kernel void @b() {
          store ptr addrspace(3) @tile, ptr addrspace(1) @count, align 4
          ret void
        }
        -----
        @count = hidden addrspace(1) global i32 0, align 4
        @table = protected addrspace(4) constant <{ i8, ptr addrspace(1) }> <{ i8 1, ptr addrspace(1) @count }>, section "a, b", align 8
        @llvm.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(4) @table to ptr)], section "llvm.metadata"
    "#]].assert_eq(&units(text));
}

#[test]
fn a_compile_unit_lists_only_the_units_variables() {
    let text = r#"@x = addrspace(1) global i32 0, !dbg !3
define amdgpu_kernel void @k() !dbg !5 {
  store i32 1, ptr addrspace(1) @x, align 4
  ret void
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C, enums: !1, globals: !2, nameTableKind: None)
!1 = !{}
!2 = !{!3}
!3 = !DIGlobalVariableExpression(var: !4, expr: !DIExpression())
!4 = distinct !DIGlobalVariable(name: "x", scope: !0)
!5 = distinct !DISubprogram(name: "k", unit: !0)
"#;
    expect![[r#"
        !0 = distinct !DISubprogram(name: "k", unit: !1)
        !1 = distinct !DICompileUnit(language: DW_LANG_C, nameTableKind: None)
        @x = external addrspace(1) global i32
        define amdgpu_kernel void @k() !dbg !0 {
          store i32 1, ptr addrspace(1) @x, align 4
          ret void
        }
        !llvm.dbg.cu = !{!1}
        -----
        !0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
        !1 = distinct !DIGlobalVariable(name: "x", scope: !2)
        !2 = distinct !DICompileUnit(language: DW_LANG_C, globals: !{!0}, nameTableKind: None)
        @x = addrspace(1) global i32 0, !dbg !0
        !llvm.dbg.cu = !{!2}
    "#]]
    .assert_eq(&units(text));
}
