use std::fmt::Write;

use expect_test::{Expect, expect};

use crate::{divergence_of, support};

/// The divergent values of each function, the causes of its divergent branches, then the warnings.
fn check(ir: &str, expected: Expect) {
    let ir = ir.replace("ID", "call i32 @llvm.amdgcn.workitem.id.x()");
    let loaded = support::load(ir, &support::as_written("gfx900"));
    let (module, divergence) = (&loaded.view, divergence_of(&loaded));
    let mut text = String::new();
    for (id, function) in module.definitions() {
        let values = divergence.divergent_values(module, id).join(" ");
        writeln!(text, "@{}: [{values}]", function.name()).unwrap();
        for fact in divergence.facts(module, id, false) {
            writeln!(text, "  {}: {}", fact.subject, crate::support::joined(&fact.causes, " < "))
                .unwrap();
        }
    }
    for warning in divergence.diagnostics(module) {
        writeln!(text, "{}", warning.message).unwrap();
    }
    expected.assert_eq(&text);
}

#[test]
fn joins_and_exits() {
    check(
        "define amdgpu_kernel void @k(i32 %n) {
         entry: %id = ID
           br label %loop
         loop: %i = phi i32 [0, %entry], [%next, %latch]
           %c = icmp ult i32 %id, %n
           br i1 %c, label %then, label %latch
         then: br label %latch
         latch: %joined = phi i32 [1, %then], [2, %loop]
           %next = add i32 %i, 1
           %more = icmp ult i32 %next, %id
           br i1 %more, label %loop, label %exit
         exit: %late = add i32 %i, 1
           %early = add i32 %n, 1
           ret void }",
        expect![[r#"
            @k: [%id %c %joined %more %late]
              %loop: %c < %id < workitem.id.x in @k
              %latch: %more < %id < workitem.id.x in @k
        "#]],
    );
}

#[test]
fn irreducible_cycle_entered_apart() {
    check(
        "define amdgpu_kernel void @k(i1 %u) {
         entry: %id = ID
           %c = icmp eq i32 %id, 0
           br i1 %c, label %a, label %b
         a: %i = phi i32 [0, %entry], [%j, %b]
           br label %b
         b: %j = phi i32 [1, %entry], [%i, %a]
           br i1 %u, label %a, label %exit
         exit: ret void }",
        expect![[r#"
            @k: [%id %c %i %j]
              %entry: %c < %id < workitem.id.x in @k
        "#]],
    );
}

#[test]
fn results_depend_on_the_arguments_of_each_call() {
    check(
        "define internal i32 @stage(i32 %n, i32 %i) {
         entry: %c = icmp eq i32 %i, 7
           br i1 %c, label %one, label %two
         one: ret i32 %n
         two: %m = add i32 %n, 1
           ret i32 %m }
         define amdgpu_kernel void @blur(i32 %n) {
           %id = ID
           %same = call i32 @stage(i32 %n, i32 3)
           %apart = call i32 @stage(i32 %n, i32 %id)
           ret void }",
        expect![[r#"
            @stage: [%i %c]
              %entry: %c < argument 1 of @stage < %id < workitem.id.x in @blur
            @blur: [%id %apart]
        "#]],
    );
}

#[test]
fn work_group_shape_crosses_calls() {
    let body = "{ %id = ID
        %wave = udiv i32 %id, 64
        %half = udiv i32 %id, 32
        %first = icmp ult i32 %id, 64
        %last = icmp sgt i32 %id, 191
        %split = icmp ule i32 %id, 64
        %wide = zext i32 %id to i64
        %shifted = lshr i64 %wide, 6
        %base = shl i32 %n, 8
        %global = add i32 %base, %id
        %row = lshr i32 %global, 6
        %skewed = add i32 %n, %id
        %skewed.row = lshr i32 %skewed, 6
        ret void }";
    check(
        &format!(
            "define internal void @even(i32 %n) {body}
             define amdgpu_kernel void @k(i32 %n) !reqd_work_group_size !{{i32 256, i32 1, i32 1}} {{
               call void @even(i32 %n)
               ret void }}
             define amdgpu_kernel void @odd(i32 %n) !reqd_work_group_size !{{i32 65, i32 2, i32 1}} {body}"
        ),
        expect![[r#"
            @even: [%id %half %split %wide %global %skewed %skewed.row]
            @k: []
            @odd: [%id %wave %half %first %last %split %wide %shifted %global %row %skewed %skewed.row]
        "#]],
    );
}

#[test]
fn warnings() {
    check(
        "define internal void @sync() convergent {
           call void @llvm.amdgcn.s.barrier()
           ret void }
         define amdgpu_kernel void @k(i32 %n) {
         entry: %id = ID
           %c = icmp ult i32 %id, %n
           br i1 %c, label %then, label %join
         then: call void @sync()
           br label %join
         join: call void @llvm.amdgcn.s.barrier()
           br i1 %c, label %fine, label %failed
         failed: unreachable
         fine: call void @llvm.amdgcn.s.barrier()
           %mixed = call i32 @llvm.amdgcn.set.inactive.i32(i32 %n, i32 0)
           ret void }",
        expect![[r#"
            @sync: []
            @k: [%id %c %mixed]
              %entry: %c < %id < workitem.id.x in @k
              %join: %c < %id < workitem.id.x in @k
            a call of @sync, which reaches a barrier, in @k, at %then, is under the divergent branch at %entry, so some work-items may not reach it
        "#]],
    );
}

#[test]
fn no_barrier_warning_for_what_is_only_assumed() {
    check(
        "define void @f(ptr addrspace(5) %slot) {
         entry: %c = load i1, ptr addrspace(5) %slot
           br i1 %c, label %then, label %exit
         then: call void @llvm.amdgcn.s.barrier()
           br label %exit
         exit: ret void }",
        expect![[r#"
            @f: [%slot %c]
              %entry: %c < a load from private memory in @f
        "#]],
    );
}

#[test]
fn a_phi_after_a_divergent_exit_diverges_only_if_there_are_two_ways_out() {
    check(
        "define void @two(i1 %d, i32 inreg %n) {
         entry: br label %loop
         loop: %i = phi i32 [0, %entry], [%next, %latch]
           %done = icmp eq i32 %i, %n
           br i1 %done, label %exit, label %latch
         latch: %next = add i32 %i, 1
           br i1 %d, label %exit, label %loop
         exit: %way = phi i32 [0, %loop], [1, %latch]
           ret void }
         define void @one(i1 %d, i1 inreg %u) {
         entry: br i1 %u, label %loop, label %exit
         loop: br i1 %d, label %exit, label %loop
         exit: %way = phi i32 [0, %entry], [1, %loop]
           ret void }",
        expect![[r#"
            @two: [%d %way]
              %latch: argument 0 of @two < a caller of @two may pass anything
            @one: [%d]
              %loop: argument 0 of @one < a caller of @one may pass anything
        "#]],
    );
}
