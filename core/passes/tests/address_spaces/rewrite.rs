//! The IR after the edits.

use expect_test::{Expect, expect};

use crate::{
    rewrite,
    support::{as_written, load},
};

/// Compares the instructions and labels of every function.
fn check(ir: &str, expected: Expect) {
    check_on("gfx90a", ir, expected);
}

fn check_on(gpu: &str, ir: &str, expected: Expect) {
    let mut loaded = load(ir, &as_written(gpu));
    rewrite(&mut loaded);
    let text = loaded.text();
    let lines = text.lines().map(|line| line.split(';').next().unwrap().trim_end());
    let body = lines.filter(|line| line.starts_with("  ") || line.ends_with(':'));
    expected.assert_eq(&body.flat_map(|line| [line.trim_start(), "\n"]).collect::<String>());
}

#[test]
fn a_loop_over_lds_is_rebuilt_in_32_bits() {
    check(
        "@lds = addrspace(3) global [64 x i32] poison
         define ptr @f(i64 %n) {
         entry:
           %start = addrspacecast ptr addrspace(3) @lds to ptr
           %end = getelementptr inbounds i32, ptr %start, i64 %n
           br label %loop
         loop:
           %p = phi ptr [ %start, %entry ], [ %next, %loop ]
           store i32 0, ptr %p, align 2, !nontemporal !{i32 1}
           %next = getelementptr inbounds nuw i32, ptr %p, i64 1
           %more = icmp ult ptr %next, %end
           br i1 %more, label %loop, label %done
         done:
           ret ptr %p
         }",
        expect![[r#"
            entry:
            %end.lds = getelementptr inbounds i32, ptr addrspace(3) @lds, i64 %n
            br label %loop
            loop:
            %p.lds = phi ptr addrspace(3) [ @lds, %entry ], [ %next.lds, %loop ]
            %p = addrspacecast ptr addrspace(3) %p.lds to ptr
            store i32 0, ptr addrspace(3) %p.lds, align 2, !nontemporal !1
            %next.lds = getelementptr inbounds nuw i32, ptr addrspace(3) %p.lds, i64 1
            %more = icmp ult ptr addrspace(3) %next.lds, %end.lds
            br i1 %more, label %loop, label %done
            done:
            ret ptr %p
        "#]],
    );
}

#[test]
fn spaces_cross_calls_returns_and_recursion() {
    check(
        "define internal ptr @skip(ptr %p, i1 %stop) {
           br i1 %stop, label %done, label %again
         again:
           %q = getelementptr i8, ptr %p, i64 4
           %r = call ptr @skip(ptr %q, i1 true)
           ret ptr %r
         done:
           store i8 1, ptr %p
           ret ptr %p
         }
         define amdgpu_kernel void @k(ptr %out, i1 %stop) {
           %p = call ptr @skip(ptr %out, i1 %stop)
           store i8 2, ptr %p
           ret void
         }",
        expect![[r#"
            %p.global = addrspacecast ptr %p to ptr addrspace(1)
            br i1 %stop, label %done, label %again
            again:
            %q = getelementptr i8, ptr %p, i64 4
            %r = call ptr @skip(ptr %q, i1 true)
            ret ptr %r
            done:
            store i8 1, ptr addrspace(1) %p.global, align 1
            ret ptr %p
            %p = call ptr @skip(ptr %out, i1 %stop)
            %p.global = addrspacecast ptr %p to ptr addrspace(1)
            store i8 2, ptr addrspace(1) %p.global, align 1
            ret void
        "#]],
    );
}

#[test]
fn null_is_translated() {
    check(
        "define i1 @f(ptr addrspace(3) %lds, i1 %c) {
           %flat = addrspacecast ptr addrspace(3) %lds to ptr
           %p = select i1 %c, ptr %flat, ptr null
           call void @llvm.memset.p0.i64(ptr nonnull align 4 %p, i8 0, i64 8, i1 false)
           %shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
           %private = call i1 @llvm.amdgcn.is.private(ptr %p)
           %either = or i1 %shared, %private
           ret i1 %either
         }",
        expect![[r#"
              %p.lds = select i1 %c, ptr addrspace(3) %lds, ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3))
              call void @llvm.memset.p3.i64(ptr addrspace(3) align 4 %p.lds, i8 0, i64 8, i1 false)
              %shared = icmp ne ptr addrspace(3) %p.lds, addrspacecast (ptr null to ptr addrspace(3))
              %either = or i1 %shared, false
              ret i1 %either
        "#]],
    );
}

#[test]
fn an_offset_from_a_valid_null_may_lead_anywhere() {
    check(
        "@cell = addrspace(3) global i32 poison
         define i32 @f(i1 %c, i64 %offset) null_pointer_is_valid {
           %p = select i1 %c, ptr addrspacecast (ptr addrspace(3) @cell to ptr), ptr null
           %q = getelementptr i8, ptr %p, i64 %offset
           %v = load i32, ptr %q
           ret i32 %v
         }",
        expect![[r#"
            %p = select i1 %c, ptr addrspacecast (ptr addrspace(3) @cell to ptr), ptr null
            %q = getelementptr i8, ptr %p, i64 %offset
            %v = load i32, ptr %q, align 4
            ret i32 %v
        "#]],
    );
}

#[test]
fn only_slots_that_hold_whole_pointers_and_do_not_escape_are_followed() {
    check(
        "declare void @leak(ptr addrspace(5))
         define amdgpu_kernel void @k(ptr %out) {
           %kept = alloca ptr, addrspace(5)
           %torn = alloca ptr, addrspace(5)
           %leaked = alloca ptr, addrspace(5)
           %flat = addrspacecast ptr addrspace(5) %kept to ptr
           store ptr %out, ptr %flat
           store ptr %out, ptr addrspace(5) %torn
           store ptr %out, ptr addrspace(5) %leaked
           %half = getelementptr i8, ptr addrspace(5) %torn, i32 4
           store i32 7, ptr addrspace(5) %half
           call void @leak(ptr addrspace(5) %leaked)
           %a = load ptr, ptr %flat
           %b = load ptr, ptr addrspace(5) %torn
           %c = load ptr, ptr addrspace(5) %leaked
           store i8 0, ptr %a
           store i8 0, ptr %b
           store i8 0, ptr %c
           ret void
         }",
        expect![[r#"
              %kept = alloca ptr, align 8, addrspace(5)
              %torn = alloca ptr, align 8, addrspace(5)
              %leaked = alloca ptr, align 8, addrspace(5)
              store ptr %out, ptr addrspace(5) %kept, align 8
              store ptr %out, ptr addrspace(5) %torn, align 8
              store ptr %out, ptr addrspace(5) %leaked, align 8
              %half = getelementptr i8, ptr addrspace(5) %torn, i32 4
              store i32 7, ptr addrspace(5) %half, align 4
              call void @leak(ptr addrspace(5) %leaked)
              %a = load ptr, ptr addrspace(5) %kept, align 8
              %a.global = addrspacecast ptr %a to ptr addrspace(1)
              %b = load ptr, ptr addrspace(5) %torn, align 8
              %c = load ptr, ptr addrspace(5) %leaked, align 8
              store i8 0, ptr addrspace(1) %a.global, align 1
              store i8 0, ptr %b, align 1
              store i8 0, ptr %c, align 1
              ret void
        "#]],
    );
}

#[test]
fn guards_hold_only_below_their_branch() {
    check(
        "define void @f(ptr %p) {
           %shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
           br i1 %shared, label %lds, label %other
         lds:
           store i8 1, ptr %p
           br label %done
         other:
           %private = call i1 @llvm.amdgcn.is.private(ptr %p)
           br i1 %private, label %done, label %global
         global:
           store i8 2, ptr %p
           br label %done
         done:
           store i8 3, ptr %p
           ret void
         }",
        expect![[r#"
            %shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
            br i1 %shared, label %lds, label %other
            lds:
            %1 = addrspacecast ptr %p to ptr addrspace(3)
            store i8 1, ptr addrspace(3) %1, align 1
            br label %done
            other:
            %private = call i1 @llvm.amdgcn.is.private(ptr %p)
            br i1 %private, label %done, label %global
            global:
            %2 = addrspacecast ptr %p to ptr addrspace(1)
            store i8 2, ptr addrspace(1) %2, align 1
            br label %done
            done:
            store i8 3, ptr %p, align 1
            ret void
        "#]],
    );
}

#[test]
fn a_kernel_loads_global_pointers_until_it_writes() {
    check(
        "define amdgpu_kernel void @k(ptr %table) {
           %early = load ptr, ptr %table
           store i8 0, ptr %early
           %late = load ptr, ptr %table
           store i8 0, ptr %late
           ret void
         }",
        expect![[r#"
              %table.global = addrspacecast ptr %table to ptr addrspace(1)
              %early = load ptr, ptr addrspace(1) %table.global, align 8
              %early.global = addrspacecast ptr %early to ptr addrspace(1)
              store i8 0, ptr addrspace(1) %early.global, align 1
              %late = load ptr, ptr addrspace(1) %table.global, align 8
              store i8 0, ptr %late, align 1
              ret void
        "#]],
    );
}

#[test]
fn writes_avoid_the_constant_space_and_volatile_stays() {
    check(
        "define void @f(ptr addrspace(4) %constant, ptr addrspace(3) %lds, i1 %c) {
           %p = addrspacecast ptr addrspace(4) %constant to ptr
           %x = load i64, ptr %p
           store i64 %x, ptr %p
           store volatile i64 %x, ptr %p
           %q = addrspacecast ptr addrspace(3) %lds to ptr
           %either = select i1 %c, ptr %p, ptr %q
           %old = atomicrmw add ptr %either, i64 1 monotonic
           ret void
         }",
        expect![[r#"
              %p = addrspacecast ptr addrspace(4) %constant to ptr
              %x = load i64, ptr addrspace(4) %constant, align 8
              %1 = addrspacecast ptr addrspace(4) %constant to ptr addrspace(1)
              store i64 %x, ptr addrspace(1) %1, align 8
              store volatile i64 %x, ptr %p, align 8
              %q = addrspacecast ptr addrspace(3) %lds to ptr
              %either = select i1 %c, ptr %p, ptr %q
              %old = atomicrmw add ptr %either, i64 1 monotonic, align 8, !noalias.addrspace !1
              ret void
        "#]],
    );
}

#[test]
fn a_mask_that_may_clear_the_aperture_moves_the_access_but_answers_no_test() {
    check(
        "define i1 @f(ptr addrspace(3) %lds, i64 %mask) {
           %flat = addrspacecast ptr addrspace(3) %lds to ptr
           %p = call ptr @llvm.ptrmask.p0.i64(ptr %flat, i64 %mask)
           store i8 0, ptr %p
           %shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
           ret i1 %shared
         }",
        expect![[r#"
              %flat = addrspacecast ptr addrspace(3) %lds to ptr
              %1 = trunc i64 %mask to i32
              %p.lds = call ptr addrspace(3) @llvm.ptrmask.p3.i32(ptr addrspace(3) %lds, i32 %1)
              %p = call ptr @llvm.ptrmask.p0.i64(ptr %flat, i64 %mask)
              store i8 0, ptr addrspace(3) %p.lds, align 1
              %shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
              ret i1 %shared
        "#]],
    );
}

#[test]
fn a_masked_pointer_that_may_be_null_is_tested_in_the_flat_space() {
    check(
        "define i1 @f(ptr addrspace(3) %lds) {
           %flat = addrspacecast ptr addrspace(3) %lds to ptr
           %p = call ptr @llvm.ptrmask.p0.i64(ptr %flat, i64 -16)
           store i8 0, ptr %p
           %back = addrspacecast ptr %p to ptr addrspace(3)
           %none = icmp eq ptr %p, null
           ret i1 %none
         }",
        expect![[r#"
            %flat = addrspacecast ptr addrspace(3) %lds to ptr
            %p.lds = call ptr addrspace(3) @llvm.ptrmask.p3.i32(ptr addrspace(3) %lds, i32 -16)
            %p = call ptr @llvm.ptrmask.p0.i64(ptr %flat, i64 -16)
            store i8 0, ptr addrspace(3) %p.lds, align 1
            %back = addrspacecast ptr %p to ptr addrspace(3)
            %none = icmp eq ptr %p, null
            ret i1 %none
        "#]],
    );
}

#[test]
fn a_guard_holds_for_offsets_only_if_they_are_in_bounds() {
    check(
        "define void @f(ptr %base, i64 %i) {
           %shared = call i1 @llvm.amdgcn.is.shared(ptr %base)
           %private = call i1 @llvm.amdgcn.is.private(ptr %base)
           %near = or i1 %shared, %private
           br i1 %near, label %done, label %far
         far:
           %inside = getelementptr inbounds i8, ptr %base, i64 %i
           store i8 1, ptr %inside
           %anywhere = getelementptr i8, ptr %base, i64 %i
           store i8 2, ptr %anywhere
           br label %done
         done:
           ret void
         }",
        expect![[r#"
            %shared = call i1 @llvm.amdgcn.is.shared(ptr %base)
            %private = call i1 @llvm.amdgcn.is.private(ptr %base)
            %near = or i1 %shared, %private
            br i1 %near, label %done, label %far
            far:
            %1 = addrspacecast ptr %base to ptr addrspace(1)
            %inside.global = getelementptr inbounds i8, ptr addrspace(1) %1, i64 %i
            store i8 1, ptr addrspace(1) %inside.global, align 1
            %anywhere = getelementptr i8, ptr %base, i64 %i
            store i8 2, ptr %anywhere, align 1
            br label %done
            done:
            ret void
        "#]],
    );
}

#[test]
fn null_passes_two_guards_unharmed() {
    check(
        "define internal i1 @inner(ptr %p, ptr addrspace(5) %other) {
         entry:
           %flat = addrspacecast ptr addrspace(5) %other to ptr
           %shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
           br i1 %shared, label %join, label %not
         not:
           br label %join
         join:
           %q = phi ptr [ %flat, %entry ], [ %p, %not ]
           %none = icmp eq ptr %q, null
           ret i1 %none
         }
         define void @outer(ptr addrspace(3) %lds, ptr addrspace(5) %other) {
           %p = addrspacecast ptr addrspace(3) %lds to ptr
           %shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
           br i1 %shared, label %done, label %not
         not:
           %none = call i1 @inner(ptr %p, ptr addrspace(5) %other)
           br label %done
         done:
           ret void
         }",
        expect![[r#"
            entry:
            %p.lds = addrspacecast ptr %p to ptr addrspace(3)
            %flat = addrspacecast ptr addrspace(5) %other to ptr
            %shared = icmp ne ptr addrspace(3) %p.lds, addrspacecast (ptr null to ptr addrspace(3))
            br i1 %shared, label %join, label %not
            not:
            br label %join
            join:
            %q = phi ptr [ %flat, %entry ], [ %p, %not ]
            %none = icmp eq ptr %q, null
            ret i1 %none
            %p = addrspacecast ptr addrspace(3) %lds to ptr
            %shared = icmp ne ptr addrspace(3) %lds, addrspacecast (ptr null to ptr addrspace(3))
            br i1 %shared, label %done, label %not
            not:
            %none = call i1 @inner(ptr %p, ptr addrspace(5) %other)
            br label %done
            done:
            ret void
        "#]],
    );
}

#[test]
fn no_cast_that_needs_an_aperture_is_added_before_gfx9() {
    check_on(
        "gfx803",
        "define internal ptr @next(ptr %p, ptr %unknown, i64 %bytes) {
           %q = getelementptr inbounds i8, ptr %p, i64 8
           store i8 0, ptr %q
           call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %unknown, i64 %bytes, i1 false)
           ret ptr %q
         }
         define void @f(ptr addrspace(3) %lds, ptr %unknown, i64 %bytes) {
           %p = addrspacecast ptr addrspace(3) %lds to ptr
           %q = call ptr @next(ptr %p, ptr %unknown, i64 %bytes)
           ret void
         }",
        expect![[r#"
            %p.lds = addrspacecast ptr %p to ptr addrspace(3)
            %q.lds = getelementptr inbounds i8, ptr addrspace(3) %p.lds, i64 8
            %q = getelementptr inbounds i8, ptr %p, i64 8
            store i8 0, ptr addrspace(3) %q.lds, align 1
            call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %unknown, i64 %bytes, i1 false)
            ret ptr %q
            %p = addrspacecast ptr addrspace(3) %lds to ptr
            %q = call ptr @next(ptr %p, ptr %unknown, i64 %bytes)
            ret void
        "#]],
    );
}
