use wavesmith_ir::{cancel::Cancel, edit::Edits, settings::Settings};
use wavesmith_passes::sinking::plan;

use crate::{divergence_of, support};

const SWIZZLE: &str = "call i32 @llvm.amdgcn.ds.swizzle(i32 %id, i32 31)";

/// The block that holds `%v` once the moves are made.
fn place_with(settings: &Settings, call: &str, between: &str, condition: &str) -> String {
    let ir = format!(
        "declare i32 @vote(i32) convergent nounwind willreturn memory(none)
         declare i32 @peek(i32) convergent nounwind willreturn memory(read)
         define amdgpu_kernel void @k(ptr addrspace(1) %p, i1 %everywhere)
             !reqd_work_group_size !{{i32 256, i32 1, i32 1}} {{
         entry: %id = call i32 @llvm.amdgcn.workitem.id.x()
           %in.wave = icmp ult i32 %id, 64
           %in.lane = icmp ult i32 %id, 5
           %v = {call}
           {between}
           br i1 {condition}, label %then, label %exit
         then: store i32 %v, ptr addrspace(1) %p
           br label %exit
         exit: ret void }}"
    );
    place_in(&ir, settings)
}

fn place_in(ir: &str, settings: &Settings) -> String {
    let mut loaded = support::load(ir, settings);
    let moves = plan(&loaded.view, &divergence_of(&loaded), &Cancel::default()).unwrap().moves;
    loaded.edit(&Edits { moves, ..Edits::default() });
    let kernel = &loaded.view.functions[loaded.function("k")];
    kernel.block_name(kernel.values.values().find(|value| &*value.name == "v").unwrap().block)
}

fn place(call: &str, between: &str, condition: &str) -> String {
    place_with(&support::as_written("gfx900"), call, between, condition)
}

#[test]
fn branches_must_be_uniform_over_the_scope() {
    assert_eq!(place(SWIZZLE, "", "%everywhere"), "%then");
    assert_eq!(place(SWIZZLE, "", "%in.wave"), "%then");
    assert_eq!(place(SWIZZLE, "", "%in.lane"), "%entry");
    assert_eq!(place("call i32 @vote(i32 %id)", "", "%everywhere"), "%then");
    assert_eq!(place("call i32 @vote(i32 %id)", "", "%in.wave"), "%entry");
}

#[test]
fn a_chain_sinks_as_a_whole() {
    let user = "%w = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v)
        br i1 %everywhere, label %use, label %exit
        use: store i32 %w, ptr addrspace(1) %p";
    assert_eq!(place(SWIZZLE, user, "%in.lane"), "%use");
}

#[test]
fn obstacles_are_not_crossed() {
    let (peek, store) = ("call i32 @peek(i32 %id)", "store i32 0, ptr addrspace(1) %p");
    assert_eq!(place(peek, "", "%everywhere"), "%then");
    assert_eq!(place(peek, store, "%everywhere"), "%entry");
    assert_eq!(place(SWIZZLE, store, "%everywhere"), "%then");
    for obstacle in ["kill(i1 %in.lane)", "sched.barrier(i32 0)"] {
        let call = format!("call void @llvm.amdgcn.{obstacle}");
        assert_eq!(place(SWIZZLE, &call, "%everywhere"), "%entry");
    }
}

#[test]
fn nothing_sinks_into_a_cycle() {
    let cycle = "br label %loop
        loop: store i32 %v, ptr addrspace(1) %p
        br i1 %everywhere, label %loop, label %after
        after:";
    assert_eq!(place(SWIZZLE, cycle, "%everywhere"), "%entry");
}

#[test]
fn assuming_divergence_turns_it_off() {
    let settings = Settings { assume_divergent: true, ..support::as_written("gfx900") };
    assert_eq!(place_with(&settings, SWIZZLE, "", "%everywhere"), "%entry");
}

#[test]
fn a_partial_work_group_may_split_a_row() {
    for (uniform, block) in [("true", "%then"), ("false", "%entry")] {
        let ir = format!(
            r#"define amdgpu_kernel void @k(ptr addrspace(1) %p) "uniform-work-group-size"="{uniform}"
                   !reqd_work_group_size !{{i32 128, i32 4, i32 1}} {{
               entry: %id = call i32 @llvm.amdgcn.workitem.id.x()
                 %v = {SWIZZLE}
                 %left = icmp ult i32 %id, 64
                 br i1 %left, label %then, label %exit
               then: store i32 %v, ptr addrspace(1) %p
                 br label %exit
               exit: ret void }}"#
        );
        assert_eq!(place_in(&ir, &support::as_written("gfx900")), block);
    }
}

#[test]
fn each_lane_may_freeze_an_undefined_value_differently() {
    for (other, block) in [("false", "%then"), ("undef", "%entry"), ("poison", "%entry")] {
        let frozen =
            format!("%maybe = select i1 %everywhere, i1 true, i1 {other}\n%c = freeze i1 %maybe");
        assert_eq!(place(SWIZZLE, &frozen, "%c"), block);
    }
}

#[test]
fn an_intrinsic_may_read_each_lanes_own_memory() {
    let load = "%slot = alloca <2 x i32>, addrspace(5)
        %pair = call <2 x i32> @llvm.vp.load.v2i32.p5(ptr addrspace(5) %slot, <2 x i1> splat (i1 true), i32 2)
        %own = extractelement <2 x i32> %pair, i32 1
        %c = icmp eq i32 %own, 0";
    assert_eq!(place(SWIZZLE, load, "%c"), "%entry");
}

#[test]
fn an_unknown_side_effect_is_an_obstacle() {
    assert_eq!(place(SWIZZLE, "call void @llvm.set.rounding(i32 0)", "%everywhere"), "%entry");
    assert_eq!(place(SWIZZLE, "call void @llvm.amdgcn.s.barrier()", "%everywhere"), "%then");
}
