//! Short modules, with what is concluded of them.

use std::fmt::Write;

use expect_test::{Expect, expect};
use wavesmith_ir::settings::Settings;

use crate::{solve, support};

/// Shows the diagnostics, then each function's attributes and facts whose name contains `topic`.
fn check(gpu: &str, topic: &str, ir: &str, expect: Expect) {
    check_with(&support::as_written(gpu), topic, ir, expect);
}

fn check_with(settings: &Settings, topic: &str, ir: &str, expect: Expect) {
    let (summary, solution) = solve(&support::load(ir, settings));
    let mut text = String::new();
    solution.diagnostics(&summary).iter().for_each(|each| writeln!(text, "{each}").unwrap());
    for function in summary.definitions() {
        write!(text, "@{}:", function.name).unwrap();
        for (name, value) in solution.attributes(&summary, function.id) {
            if name.contains(topic) {
                write!(text, " {}", format!("{name}={value}").trim_end_matches('=')).unwrap();
            }
        }
        text.push('\n');
        for fact in solution.facts(&summary, function.id) {
            if fact.subject.to_string().contains(topic) {
                writeln!(
                    text,
                    "  {}: {}",
                    fact.subject,
                    crate::support::joined(&fact.causes, "; ")
                )
                .unwrap();
            }
        }
    }
    expect.assert_eq(&text);
}

#[test]
fn work_group_sizes_cover_every_kernel() {
    let ir = r#"
        define internal void @narrow() "amdgpu-flat-work-group-size"="1,64" { ret void }
        define void @exported() "amdgpu-flat-work-group-size"="1,512" { ret void }
        define internal void @both() { call void @narrow() call void @exported() ret void }
        define amdgpu_kernel void @small() !reqd_work_group_size !{i32 8, i32 8, i32 1} {
          call void @both() ret void }
        define amdgpu_kernel void @wide() "amdgpu-flat-work-group-size"="256,256" {
          call void @both() ret void }"#;
    check(
        "gfx900",
        "flat-work",
        ir,
        expect![[r#"
            warning[attribute-corrected]: @narrow claims "amdgpu-flat-work-group-size"="1,64", but among its callers kernel @wide has "amdgpu-flat-work-group-size"="256,256"; it now has "amdgpu-flat-work-group-size"="64,256"
              cause: @narrow is called by @both
              cause: @both is called by kernel @wide
            @narrow: amdgpu-flat-work-group-size=64,256
              amdgpu-flat-work-group-size: maximum: @narrow is called by @both; maximum: @both is called by kernel @wide; maximum: kernel @wide has "amdgpu-flat-work-group-size"="256,256"; minimum: @narrow is called by @both; minimum: @both is called by kernel @small; minimum: kernel @small has reqd_work_group_size 8, 8, 1, which is 64 work-items
            @exported: amdgpu-flat-work-group-size=1,512
              amdgpu-flat-work-group-size: @exported has "amdgpu-flat-work-group-size"="1,512"
            @both: amdgpu-flat-work-group-size=64,256
              amdgpu-flat-work-group-size: maximum: @both is called by kernel @wide; maximum: kernel @wide has "amdgpu-flat-work-group-size"="256,256"; minimum: @both is called by kernel @small; minimum: kernel @small has reqd_work_group_size 8, 8, 1, which is 64 work-items
            @small: amdgpu-flat-work-group-size=64,64
              amdgpu-flat-work-group-size: kernel @small has reqd_work_group_size 8, 8, 1, which is 64 work-items
            @wide: amdgpu-flat-work-group-size=256,256
              amdgpu-flat-work-group-size: kernel @wide has "amdgpu-flat-work-group-size"="256,256"
        "#]],
    );
}

/// Whatever a false bound said, the function ends up as if it had none.
#[test]
fn a_corrected_bound_is_as_tight_as_the_callers_allow() {
    for (name, kernels, claims) in [
        ("flat-work-group-size", ["128,128", "128,256"], ["1,64", "512,1024", "1,128"]),
        ("waves-per-eu", ["4,6", "2,5"], ["1,2", "2,16", "3,8"]),
        ("max-num-workgroups", ["16,1,1", "4,2,1"], ["8,8,8", "1,1,1", "99,1,99"]),
        ("cluster-dims", ["4,1,1", "4,1,1"], ["2,1,1", "0,0,0", "1,4,1"]),
    ] {
        let name = format!("amdgpu-{name}");
        let bounds = |claim: &str| {
            let [first, second] = kernels.map(|bound| format!(r#""{name}"="{bound}""#));
            let ir = format!(
                "define internal void @leaf() {{ ret void }}
                 define internal void @f() {claim} {{ call void @g() call void @leaf() ret void }}
                 define internal void @g() {claim} {{ call void @f() ret void }}
                 define amdgpu_kernel void @a() {first} {{ call void @f() ret void }}
                 define amdgpu_kernel void @b() {second} {{ call void @f() ret void }}"
            );
            let (summary, solution) = solve(&support::load(&ir, &support::as_written("gfx1250")));
            let all = summary.definitions().flat_map(|it| solution.attributes(&summary, it.id));
            all.filter(|(other, _)| *other == name).collect::<Vec<_>>()
        };
        assert_eq!(bounds("").len(), 5, "{name}");
        for claim in claims {
            assert_eq!(bounds(&format!(r#""{name}"="{claim}""#)), bounds(""), "{claim}");
        }
    }
}

#[test]
fn a_false_bound_owes_nothing_to_a_loose_caller_and_holds_for_no_unknown_one() {
    let ir = r#"
        define internal void @inner() "amdgpu-flat-work-group-size"="1,32" { ret void }
        define internal void @loose() "amdgpu-flat-work-group-size"="1,512" { call void @inner() ret void }
        define void @exported() "amdgpu-flat-work-group-size"="1,32" { ret void }
        define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="64,64" {
          call void @loose() call void @exported() ret void }"#;
    check(
        "gfx900",
        "flat-work",
        ir,
        expect![[r#"
        warning[attribute-corrected]: @inner claims "amdgpu-flat-work-group-size"="1,32", but among its callers kernel @k has "amdgpu-flat-work-group-size"="64,64"; it now has "amdgpu-flat-work-group-size"="64,64"
          cause: @inner is called by @loose
          cause: @loose is called by kernel @k
        warning[attribute-corrected]: @exported claims "amdgpu-flat-work-group-size"="1,32", but among its callers kernel @k has "amdgpu-flat-work-group-size"="64,64"; the attribute was removed
          cause: @exported is called by kernel @k
        @inner: amdgpu-flat-work-group-size=64,64
          amdgpu-flat-work-group-size: @inner is called by @loose; @loose is called by kernel @k; kernel @k has "amdgpu-flat-work-group-size"="64,64"
        @loose: amdgpu-flat-work-group-size=1,512
          amdgpu-flat-work-group-size: @loose has "amdgpu-flat-work-group-size"="1,512"
        @exported:
        @k: amdgpu-flat-work-group-size=64,64
          amdgpu-flat-work-group-size: kernel @k has "amdgpu-flat-work-group-size"="64,64"
    "#]],
    );
}

#[test]
fn impossible_bounds_are_errors() {
    let ir = r#"
        define amdgpu_kernel void @a() "amdgpu-flat-work-group-size"="1,2048" { ret void }
        define amdgpu_kernel void @b() "amdgpu-flat-work-group-size"="256" { ret void }
        define amdgpu_kernel void @c() "amdgpu-flat-work-group-size"="1,64"
          !reqd_work_group_size !{i32 16, i32 16, i32 1} { ret void }
        define amdgpu_kernel void @d() "amdgpu-waves-per-eu"="8,2" { ret void }
        define amdgpu_kernel void @e() "amdgpu-waves-per-eu"="99,99" { ret void }
        define amdgpu_kernel void @f() "amdgpu-waves-per-eu"="0, 0" { ret void }
        define amdgpu_kernel void @g() "amdgpu-max-num-workgroups"="1,-2,3" { ret void }"#;
    check(
        "gfx900",
        "none",
        ir,
        expect![[r#"
        error[invalid-attribute]: @a has "amdgpu-flat-work-group-size"="1,2048", but no work-group has from 1 to 2048 work-items: the bounds must be in order, and from 1 to 1024
        error[invalid-attribute]: @b has "amdgpu-flat-work-group-size"="256", but it must be a minimum and a maximum, such as "1,256", in unsigned 32-bit integers
        error[invalid-attribute]: @c has reqd_work_group_size 16, 16, 1, which is 256 work-items, but "amdgpu-flat-work-group-size" allows 1 to 64
        error[invalid-attribute]: @d has "amdgpu-waves-per-eu"="8,2", but its minimum, 8, is above its maximum, 2
        warning[invalid-attribute]: @e has "amdgpu-waves-per-eu"="99,99", but gfx900 runs at most 10 waves per EU, so it is ignored
        error[invalid-attribute]: @g has "amdgpu-max-num-workgroups"="1,-2,3", but it must be three counts, such as "64,1,1", in unsigned 32-bit integers
        @a:
        @b:
        @c:
        @d:
        @e:
        @f:
        @g:
    "#]],
    );
}

#[test]
fn a_callee_keeps_to_its_kernels_register_budgets() {
    let ir = r#"
        define internal void @stale() "amdgpu-waves-per-eu"="2,4" { ret void }
        define amdgpu_kernel void @a() "amdgpu-waves-per-eu"="8" "amdgpu-num-vgpr"="64" {
          call void @stale() ret void }
        define amdgpu_kernel void @b() "amdgpu-num-vgpr"="48" { call void @stale() ret void }"#;
    check(
        "gfx900",
        "waves",
        ir,
        expect![[r#"
            remark[attribute-corrected]: @stale claims "amdgpu-waves-per-eu"="2,4", but among its callers kernel @a has "amdgpu-waves-per-eu"="8"; it now has "amdgpu-waves-per-eu"="8,8"
              cause: @stale is called by kernel @a
            @stale: amdgpu-waves-per-eu=8,8
              amdgpu-waves-per-eu: @stale is called by kernel @a; kernel @a has "amdgpu-waves-per-eu"="8"
            @a: amdgpu-waves-per-eu=8
              amdgpu-waves-per-eu: kernel @a has "amdgpu-waves-per-eu"="8"
            @b:
        "#]],
    );
    check(
        "gfx900",
        "vgpr",
        ir,
        expect![[r#"
            remark[attribute-corrected]: @stale claims "amdgpu-waves-per-eu"="2,4", but among its callers kernel @a has "amdgpu-waves-per-eu"="8"; it now has "amdgpu-waves-per-eu"="8,8"
              cause: @stale is called by kernel @a
            @stale: amdgpu-num-vgpr=48
              amdgpu-num-vgpr: @stale is called by kernel @b; kernel @b has "amdgpu-num-vgpr"="48"
            @a: amdgpu-num-vgpr=64
              amdgpu-num-vgpr: kernel @a has "amdgpu-num-vgpr"="64"
            @b: amdgpu-num-vgpr=48
              amdgpu-num-vgpr: kernel @b has "amdgpu-num-vgpr"="48"
        "#]],
    );
}

#[test]
fn a_uniform_size_without_a_value_is_true() {
    let ir = r#"
        define internal void @f() { ret void }
        define amdgpu_kernel void @k() "uniform-work-group-size" { call void @f() ret void }"#;
    check(
        "gfx900",
        "uniform",
        ir,
        expect![[r#"
        @f: uniform-work-group-size=true
        @k: uniform-work-group-size=true
    "#]],
    );
}

#[test]
fn only_claims_that_are_disproved_are_removed() {
    let ir = r#"
        declare void @outside()
        define void @trusted() "amdgpu-no-workitem-id-y" { call void @outside() ret void }
        define void @reads() { call i32 @llvm.amdgcn.workitem.id.y() ret void }
        define void @unknown(ptr %f) { call void %f() ret void }
        define amdgpu_kernel void @k() "amdgpu-no-workitem-id-y" { call void @reads() ret void }"#;
    check(
        "gfx900",
        "workitem-id-y",
        ir,
        expect![[r#"
            warning[attribute-corrected]: kernel @k claims "amdgpu-no-workitem-id-y", but among its callees @reads calls @llvm.amdgcn.workitem.id.y; the attribute was removed
              cause: kernel @k calls @reads
            @trusted: amdgpu-no-workitem-id-y
            @reads:
              amdgpu-no-workitem-id-y: @reads calls @llvm.amdgcn.workitem.id.y
            @unknown:
              amdgpu-no-workitem-id-y: @unknown makes an indirect call to an unknown function
            @k:
              amdgpu-no-workitem-id-y: kernel @k calls @reads; @reads calls @llvm.amdgcn.workitem.id.y
        "#]],
    );
}

#[test]
fn indirect_calls_are_followed_through_slots_and_arguments() {
    let ir = r#"
        define void @quiet() { ret void }
        define void @reads() { call i64 @llvm.amdgcn.dispatch.id() ret void }
        define internal void @apply(ptr %f) { call void %f() ret void }
        define void @passes() { call void @apply(ptr @quiet) ret void }
        define void @chooses(i1 %c) {
          %slot = alloca ptr, addrspace(5)
          %either = select i1 %c, ptr @quiet, ptr @reads
          store ptr %either, ptr addrspace(5) %slot
          %f = load ptr, ptr addrspace(5) %slot
          call void %f() ret void }
        define void @leaks(ptr %out) {
          %slot = alloca ptr, addrspace(5)
          store ptr @quiet, ptr addrspace(5) %slot
          store ptr addrspace(5) %slot, ptr %out
          %f = load ptr, ptr addrspace(5) %slot
          call void %f() ret void }"#;
    check(
        "gfx900",
        "dispatch-id",
        ir,
        expect![[r#"
        @quiet: amdgpu-no-dispatch-id
        @reads:
          amdgpu-no-dispatch-id: @reads calls @llvm.amdgcn.dispatch.id
        @apply: amdgpu-no-dispatch-id
        @passes: amdgpu-no-dispatch-id
        @chooses:
          amdgpu-no-dispatch-id: @chooses calls @reads; @reads calls @llvm.amdgcn.dispatch.id
        @leaks:
          amdgpu-no-dispatch-id: @leaks makes an indirect call to an unknown function
    "#]],
    );
}

#[test]
fn hidden_arguments_move_with_the_code_object_version() {
    let reader = |offset| {
        format!(
            "define i64 @at{offset}() {{
               %base = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
               %p = getelementptr i8, ptr addrspace(4) %base, i64 {offset}
               %v = load i64, ptr addrspace(4) %p
               ret i64 %v }}\n"
        )
    };
    let ir = reader(24) + &reader(76);
    let version = |n| Settings { code_object_version: Some(n), ..support::as_written("gfx900") };
    check_with(
        &version(4),
        "hostcall",
        &ir,
        expect![[r#"
        @at24:
          amdgpu-no-hostcall-ptr: @at24 reads the hidden argument at offset 24
        @at76: amdgpu-no-hostcall-ptr
    "#]],
    );
    check_with(
        &version(5),
        "hostcall",
        &ir,
        expect![[r#"
        @at24: amdgpu-no-hostcall-ptr
        @at76:
          amdgpu-no-hostcall-ptr: @at76 reads the hidden argument at offset 80
    "#]],
    );
}

#[test]
fn convergent_is_added_and_norecurse_is_checked() {
    let ir = r#"
        define void @waits() { call void @llvm.amdgcn.s.barrier() ret void }
        define void @again() norecurse { call void @again() ret void }
        define amdgpu_kernel void @k() { call void @waits() ret void }"#;
    check(
        "gfx900",
        "convergent",
        ir,
        expect![[r#"
        warning[attribute-corrected]: @waits is not marked convergent, but @waits calls @llvm.amdgcn.s.barrier, which is convergent; it now has convergent
        warning[attribute-corrected]: @again claims norecurse, but @again is part of a cycle of calls; the attribute was removed
        @waits: convergent
          convergent: @waits calls @llvm.amdgcn.s.barrier, which is convergent
        @again:
        @k: convergent
          convergent: kernel @k calls @waits; @waits calls @llvm.amdgcn.s.barrier, which is convergent
    "#]],
    );
    check(
        "gfx900",
        "norecurse",
        ir,
        expect![[r#"
        warning[attribute-corrected]: @waits is not marked convergent, but @waits calls @llvm.amdgcn.s.barrier, which is convergent; it now has convergent
        warning[attribute-corrected]: @again claims norecurse, but @again is part of a cycle of calls; the attribute was removed
        @waits: norecurse
        @again:
          norecurse: @again is part of a cycle of calls
        @k: norecurse
    "#]],
    );
}

#[test]
fn no_input_is_dropped_before_the_optimiser() {
    let ir = r#"define amdgpu_kernel void @k() "amdgpu-no-dispatch-id" {
        call i64 @llvm.amdgcn.dispatch.id() ret void }"#;
    let (summary, solution) = solve(&support::load(ir, &support::as_written("gfx90a")));
    let edits = solution.edits_before_optimiser(&summary);
    let edits: Vec<_> = edits.iter().map(|edit| (&*edit.name, edit.value.as_deref())).collect();
    let added = Some("");
    assert_eq!(edits, [("amdgpu-no-dispatch-id", None), ("nounwind", added), ("norecurse", added)]);
}

#[test]
fn real_front_ends_get_no_warnings() {
    let Some(shared) = support::shared() else { return };
    let mut checked = 0;
    for path in support::modules_in(&shared.join("corpus")) {
        let ir = std::fs::read(&path).unwrap();
        let load = |gpu: &&str| support::try_load(&ir, &support::as_written(gpu)).ok();
        let Some(loaded) = ["gfx942", "gfx1100", "gfx90a"].iter().find_map(load) else { continue };
        let (summary, solution) = solve(&loaded);
        assert_eq!(solution.diagnostics(&summary), [], "{}", path.display());
        checked += 1;
    }
    assert!(checked > 40, "only {checked} modules were read");
}
