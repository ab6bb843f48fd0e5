//! The remarks and facts, and the limits on their size.

use std::fmt::Write;

use expect_test::{Expect, expect};
use wavesmith_ir::{cancel::Cancel, say};
use wavesmith_passes::address_spaces;

use crate::{
    analyse,
    support::{as_written, load},
};

fn check(gpu: &str, ir: &str, expected: Expect) {
    let loaded = load(ir, &as_written(gpu));
    let remarks = analyse(&loaded).diagnostics(&loaded.view);
    expected.assert_eq(&remarks.iter().map(|remark| remark.to_string() + "\n").collect::<String>());
}

#[test]
fn causes_cross_calls() {
    check(
        "gfx90a",
        "@tile = addrspace(3) global i32 poison
         define internal void @clear(ptr %p) {
           store i32 0, ptr %p
           ret void
         }
         define internal void @copy(i32 %n, ptr %to) {
           call void @clear(ptr %to)
           ret void
         }
         define amdgpu_kernel void @a(ptr %out) {
           call void @copy(i32 0, ptr %out)
           ret void
         }
         define amdgpu_kernel void @b() {
           call void @copy(i32 0, ptr addrspacecast (ptr addrspace(3) @tile to ptr))
           ret void
         }
         define void @exported(ptr %list) {
           %head = load ptr, ptr %list
           store i32 0, ptr %head
           ret void
         }",
        expect![[r#"
            remark[flat-access]: an access in @clear stays flat: callers pass pointers to different address spaces
              cause: argument 0 of @clear comes from @copy
              cause: argument 1 of @copy is global from @a and LDS from @b
              help: inline the function where the spaces meet (alwaysinline), or give each space its own copy of it
            remark[flat-access]: an access in @exported stays flat: the pointer may come from outside the module
              cause: argument 0 of @exported may come from outside the module
              help: make the function that takes it internal, or give it its address space if that is always the same: addrspace(1) for global memory, 3 for LDS or 5 for the stack
            remark[flat-access]: an access in @exported stays flat: the pointer is loaded from memory
              cause: %head in @exported is loaded from memory
              help: store an index into a buffer that is a kernel argument instead, or give it its address space if that is always the same: addrspace(1) for global memory, 3 for LDS or 5 for the stack
        "#]],
    );
}

#[test]
fn accesses_with_one_cause_are_one_finding_at_the_hottest() {
    let ir = "define void @f(ptr %p, ptr %q, i64 %bits, i1 %again) {
              entry:
                store i32 0, ptr %p
                %made = inttoptr i64 %bits to ptr
                store i32 0, ptr %made
                br label %loop
              loop:
                %hot = load i32, ptr %q
                br i1 %again, label %loop, label %done
              done:
                ret void
              }";
    let loaded = load(ir, &as_written("gfx90a"));
    let found = analyse(&loaded).diagnostics(&loaded.view);
    assert!(found[0].weight > found[1].weight && found[1].weight > 0);
    check(
        "gfx90a",
        ir,
        expect![[r#"
            remark[flat-access]: 2 accesses in @f stay flat: the pointer may come from outside the module
              cause: argument 1 of @f may come from outside the module
              help: make the function that takes it internal, or give it its address space if that is always the same: addrspace(1) for global memory, 3 for LDS or 5 for the stack
            remark[flat-access]: an access in @f stays flat: the pointer is made from an integer
              cause: %made in @f is made from an integer
              help: add offsets to the pointer itself, with getelementptr, or give it its address space if that is always the same: addrspace(1) for global memory, 3 for LDS or 5 for the stack
        "#]],
    );
}

#[test]
fn a_loop_names_the_metadata_that_avoids_it() {
    check(
        "gfx1100",
        r#"define internal void @add(ptr %sum) {
             %old = atomicrmw fadd ptr %sum, float 1.0 syncscope("agent") monotonic
             ret void
           }
           define amdgpu_kernel void @k(ptr %sum) {
             call void @add(ptr %sum)
             %old = atomicrmw nand ptr %sum, i32 1 monotonic
             %older = atomicrmw nand ptr %sum, i32 2 monotonic
             ret void
           }"#,
        expect![[r#"
            remark[atomic-loop]: 2 global atomic nands in @k become compare-and-swap loops on gfx1100: it has no such instruction for this type in global memory
              help: use a type and an operation that the GPU has, such as a 32-bit integer add, or combine the values within the wave first, so that one lane does the atomic
            remark[atomic-loop]: the global atomic fadd in @add becomes a compare-and-swap loop on gfx1100: the instruction may not work on fine-grained or remote memory
              help: give the atomicrmw !amdgpu.no.fine.grained.memory; that is a promise about the memory or its values, which only you can make
        "#]],
    );
}

#[test]
fn a_deep_chain_of_calls_gives_bounded_output_and_can_be_cancelled() {
    let mut ir = String::from("declare void @f3000(ptr)\n");
    for index in 0..3000 {
        let linkage = if index == 0 { "" } else { "internal" };
        let body = format!("store i8 0, ptr %p\ncall void @f{}(ptr %p)\nret void", index + 1);
        writeln!(ir, "define {linkage} void @f{index}(ptr %p) {{\n{body}\n}}").unwrap();
    }
    let loaded = load(ir, &as_written("gfx90a"));
    let found = analyse(&loaded);
    assert_eq!(found.facts(&loaded.view, loaded.function("f2999"))[0].causes.len(), 8);
    let remarks = found.diagnostics(&loaded.view);
    assert!(remarks.len() <= 2, "{remarks:?}");
    assert!(
        remarks
            .iter()
            .any(|each| each.notes.iter().any(|it| it.has(say::more_flat_functions::KIND)))
    );

    let cancel = Cancel::default();
    cancel.cancel();
    assert!(
        address_spaces::analyse(&loaded.view, &loaded.graph, &loaded.settings, &cancel).is_err()
    );
}

#[test]
fn a_pointer_that_loses_its_space_in_a_loop_is_not_its_own_cause() {
    check(
        "gfx90a",
        "@tile = addrspace(3) global i32 poison
         define amdgpu_kernel void @k(i64 %step) {
         entry:
           %first = getelementptr i8, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %step
           br label %loop
         loop:
           %p = phi ptr [ %first, %entry ], [ %next, %outside ]
           %is.inside = call i1 @llvm.amdgcn.is.shared(ptr %p)
           br i1 %is.inside, label %end, label %outside
         outside:
           %next = getelementptr i8, ptr %p, i64 %step
           store i32 0, ptr %next
           br label %loop
         end:
           ret void
         }",
        expect![[r#"
            remark[flat-access]: an access in @k stays flat: the pointer is moved after its address space was tested
              cause: %next in @k is an offset without inbounds, which may lead into a space that a test has ruled out
              help: test the pointer after it is moved, or give it its address space if that is always the same: addrspace(1) for global memory, 3 for LDS or 5 for the stack
        "#]],
    );
}
