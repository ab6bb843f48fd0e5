//! Checks the analyses against executions of generated programs, with no help from LLVM's own.
//!
//! `WAVESMITH_SEEDS=5000` tries more programs, and `WAVESMITH_SEEDS=17..18` just one.

mod run;
#[path = "../support/mod.rs"]
mod support;

use std::panic::{AssertUnwindSafe, catch_unwind};

use run::{Run, Seen, run};
use support::Loaded;
use wavesmith_ir::{
    cancel::Cancel,
    edit::{Edits, Move},
    settings::Settings,
    view::{AddressSpace, EntityRef, FunctionId, Module, Opcode, Operand, Value, ValueId},
};
use wavesmith_oracle::generate::{
    functions::{Program, generate},
    seeds,
};
use wavesmith_passes::{
    address_spaces,
    divergence::{self, Scope},
    sinking,
};

const DEFAULT_SEEDS: u64 = 120;

/// How much the runs put to the test. Only what was executed counts.
#[derive(Debug, Default)]
struct Tally {
    uniform_values: usize,
    uniform_phis: usize,
    uniform_callee_arguments: usize,
    inferred_pointers: usize,
    inferred_callee_arguments: usize,
    moves: usize,
    rewritten_functions: usize,
    irreducible_functions: usize,
}

#[test]
fn facts_hold_and_edits_change_no_result() {
    let mut tally = Tally::default();
    let seeds = seeds(DEFAULT_SEEDS);
    for seed in seeds.clone() {
        let program = generate(seed);
        let outcome = catch_unwind(AssertUnwindSafe(|| check(&program, seed, &mut tally)));
        assert!(outcome.is_ok(), "seed {seed}, wave{}:\n{}", program.wave_size, program.text);
    }
    println!("{tally:#?}");
    // The least for each hundred programs.
    for (count, least) in [
        (tally.uniform_values, 2000),
        (tally.uniform_phis, 100),
        (tally.uniform_callee_arguments, 50),
        (tally.inferred_pointers, 1000),
        (tally.inferred_callee_arguments, 30),
        (tally.moves, 10),
        (tally.rewritten_functions, 100),
        (tally.irreducible_functions, 10),
    ] {
        assert!(count >= seeds.clone().count() / 100 * least, "too little was tested: {tally:#?}");
    }
}

fn check(program: &Program, seed: u64, tally: &mut Tally) {
    let mut loaded = load(program);
    let Loaded { view: module, graph, settings, .. } = &loaded;
    let cancel = Cancel::default();
    let spaces = address_spaces::analyse(module, graph, settings, &cancel).unwrap();
    let space_of = |function, operand| spaces.space_of(function, operand);
    let divergence = divergence::analyse(module, graph, settings, &space_of, &cancel).unwrap();
    let moves = sinking::plan(module, &divergence, &cancel).unwrap().moves;
    let edits = Edits { moves, pointers: spaces.edits(module), ..Edits::default() };

    let before = run(&loaded, program, seed);
    let is_uniform = |function, value| !divergence.is_divergent(function, value);
    assert_eq!(wrongly_uniform(module, &before, &is_uniform), [""; 0], "called uniform");
    assert_eq!(wrongly_placed(module, &before, &space_of), [""; 0], "left its space");

    for (id, value_id, seen) in observations(&before) {
        let (function, value) = (&module.functions[id], &module.functions[id].values[value_id]);
        let place = || describe(module, id, value_id);
        let varies = divergence.varies_over(Scope::WorkGroup, id, value_id);
        assert!(varies || !seen.differed_across_waves, "{} differs between waves", place());
        for operand in (0..value.operands.len()).filter(|i| seen.differing_operands >> i & 1 != 0) {
            let is_divergent = divergence.is_divergent_use(id, value_id, operand);
            assert!(is_divergent, "operand {operand} of {} was called uniform", place());
        }

        let is_passed = matches!(value.opcode, Opcode::Argument(_)) && !function.is_kernel();
        if seen.together && value.has_result && is_uniform(id, value_id) {
            tally.uniform_values += 1;
            tally.uniform_phis += usize::from(matches!(value.opcode, Opcode::Phi(_)));
            tally.uniform_callee_arguments += usize::from(is_passed);
        }
        let is_inferred = |space| space != AddressSpace::FLAT;
        if !seen.spaces.is_empty()
            && space_of(id, Operand::Value(value_id)).is_some_and(is_inferred)
        {
            tally.inferred_pointers += 1;
            tally.inferred_callee_arguments += usize::from(is_passed);
        }
    }
    let ran = |function, value: ValueId| before.seen[&function][value.index()].together;
    let entered = |function| ran(function, ValueId::new(0));
    tally.moves += edits.moves.iter().filter(|it| ran(it.function, it.before)).count();
    tally.rewritten_functions += edits.pointers.iter().filter(|it| entered(it.function)).count();
    tally.irreducible_functions += module
        .definitions()
        .filter(|&(id, _)| entered(id) && before.irreducible.contains(&id))
        .count();

    let writes = before.writes;
    loaded.edit(&edits);
    let is_same = run(&loaded, program, seed).writes == writes;
    assert!(is_same, "the edits changed a result, in:\n{}", loaded.text());
}

/// With `%p` as the header, `%q` and `%r` form an inner cycle that lanes leave one by one.
#[test]
fn a_wave_wide_result_may_go_stale_within_an_irreducible_cycle() {
    let text = "target triple = \"amdgcn-amd-amdhsa\"
        define internal void @f(i32 %stale) { ret void }
        define amdgpu_kernel void @k(i32 %a) convergent {
        entry: %x = call i32 @llvm.amdgcn.workitem.id.x()
               %low = icmp ult i32 %a, 64  br i1 %low, label %p, label %r
        p: %i = phi i32 [ 0, %entry ], [ %next, %s ] br label %q
        q: %j = phi i32 [ %i, %p ], [ %next, %r ] br label %r
        r: %k = phi i32 [ 0, %entry ], [ %j, %q ]
           %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
           %next = add i32 %k, 1  %inner = icmp ult i32 %k, %x
           br i1 %inner, label %q, label %s
        s: call void @f(i32 %first)
           %outer = icmp ult i32 %k, 4  br i1 %outer, label %p, label %end
        end: ret void }";
    let launches = vec![("k".into(), [4, 1, 1])];
    let program = Program { text: text.into(), wave_size: 32, launches };
    (0..8).for_each(|seed| check(&program, seed, &mut Tally::default()));
}

/// With `%p` as the header, both edges to it are back edges, and lanes take different ones.
#[test]
fn an_inner_loop_at_an_entry_may_be_the_outer_cycle() {
    let text = "target triple = \"amdgcn-amd-amdhsa\"
        define amdgpu_kernel void @k(i32 %a) {
        entry: %x = call i32 @llvm.amdgcn.workitem.id.x()
               %low = icmp ult i32 %a, 64  br i1 %low, label %p, label %q
        p: %way = phi i32 [ 0, %entry ], [ 1, %p ], [ 2, %q ]
           %i = phi i32 [ 0, %entry ], [ %next, %p ], [ 4, %q ]
           %next = add i32 %i, 1  %inner = icmp ult i32 %i, %x
           br i1 %inner, label %p, label %q
        q: %j = phi i32 [ 0, %entry ], [ %i, %p ]
           %outer = icmp ult i32 %j, 4  br i1 %outer, label %p, label %end
        end: ret void }";
    let launches = vec![("k".into(), [4, 1, 1])];
    let program = Program { text: text.into(), wave_size: 32, launches };
    (0..16).for_each(|seed| check(&program, seed, &mut Tally::default()));
}

#[test]
fn a_call_may_sink_into_a_block_whose_first_call_sinks_further() {
    let text = "target triple = \"amdgcn-amd-amdhsa\"
        define amdgpu_kernel void @k(i32 %a, ptr addrspace(1) %out) convergent {
        entry: %x = call i32 @llvm.amdgcn.workitem.id.x()
               %own = getelementptr i32, ptr addrspace(1) %out, i32 %x
               %early = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
               %some = icmp ult i32 %a, 100  br i1 %some, label %p, label %end
        p: %late = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 %x, i32 0)
           store i32 %early, ptr addrspace(1) %own
           %fewer = icmp ult i32 %a, 90  br i1 %fewer, label %q, label %end
        q: %sum = add i32 %late, %x  store i32 %sum, ptr addrspace(1) %own  br label %end
        end: ret void }";
    let launches = vec![("k".into(), [4, 1, 1])];
    let (program, mut tally) =
        (Program { text: text.into(), wave_size: 32, launches }, Tally::default());
    (0..4).for_each(|seed| check(&program, seed, &mut tally));
    assert!(tally.moves > 4, "both calls sink: {tally:?}");
}

#[test]
fn ignoring_divergent_joins_is_caught() {
    assert!(caught(|loaded, program, seed| {
        let module = &loaded.view;
        let is_phi_of_constants = |function: FunctionId, value| {
            let value = &module.functions[function].values[value];
            let mut operands = value.operands.iter();
            matches!(value.opcode, Opcode::Phi(_)) && operands.all(|it| it.value().is_none())
        };
        !wrongly_uniform(module, &run(loaded, program, seed), &is_phi_of_constants).is_empty()
    }));
}

#[test]
fn taking_every_argument_for_global_is_caught() {
    assert!(caught(|loaded, program, seed| {
        let space_of = |function: FunctionId, operand: Operand| {
            let opcode = &loaded.view.functions[function].values[operand.value()?].opcode;
            matches!(opcode, Opcode::Argument(_)).then_some(AddressSpace::GLOBAL)
        };
        !wrongly_placed(&loaded.view, &run(loaded, program, seed), &space_of).is_empty()
    }));
}

#[test]
fn sinking_across_any_branch_is_caught() {
    assert!(caught(|loaded, program, seed| {
        let (module, mut edits) = (&loaded.view, Edits::default());
        for (id, function) in module.definitions() {
            for (instruction, value) in function.instructions() {
                let operand = Operand::Value(instruction);
                let users =
                    function.instructions().filter(|(_, it)| it.operands.contains(&operand));
                if module.intrinsic(value) == Some("llvm.amdgcn.readfirstlane")
                    && let [(before, user)] = users.collect::<Vec<_>>()[..]
                    && matches!(user.opcode, Opcode::Store(_))
                {
                    edits.moves.push(Move { function: id, instruction, before });
                }
            }
        }
        let writes = run(loaded, program, seed).writes;
        loaded.edit(&edits);
        run(loaded, program, seed).writes != writes
    }));
}

/// The lanes that each executed ballot saw, in order, for a wave of four.
fn ballots(blocks: &str, seed: u64) -> Vec<u64> {
    let ballot = |(index, part): (usize, &str)| match index {
        0 => part.to_owned(),
        _ => format!(
            "%b{index} = call i32 @llvm.amdgcn.ballot.i32(i1 true)
             store i32 %b{index}, ptr %out\n{part}"
        ),
    };
    let blocks: String = blocks.split("BALLOT").enumerate().map(ballot).collect();
    let text = format!(
        "target triple = \"amdgcn-amd-amdhsa\"
         define amdgpu_kernel void @k(ptr %out) convergent {{
         entry: %x = call i32 @llvm.amdgcn.workitem.id.x() {blocks} }}"
    );
    let program = Program { text, wave_size: 32, launches: vec![("k".into(), [4, 1, 1])] };
    let writes = run(&load(&program), &program, seed).writes;
    let masks = writes.iter().map(|(item, _, bytes)| (*item, u64::from(bytes[0].unwrap())));
    let by_first_lane = masks.filter(|(item, mask)| mask.trailing_zeros() == *item as u32);
    by_first_lane.map(|(_, mask)| mask).collect()
}

#[test]
fn lanes_leave_a_loop_one_by_one_and_meet_after_it() {
    let blocks = "br label %loop
        loop: %i = phi i32 [ 0, %entry ], [ %next, %loop ] BALLOT
              %next = add i32 %i, 1  %again = icmp ult i32 %i, %x
              br i1 %again, label %loop, label %end
        end: BALLOT ret void";
    assert_eq!(ballots(blocks, 0), [0b1111, 0b1110, 0b1100, 0b1000, 0b1111]);
}

#[test]
fn lanes_in_an_irreducible_cycle_meet_at_whichever_entry_is_the_header() {
    let blocks = "%low = icmp ult i32 %x, 1  br i1 %low, label %p, label %q
        p: %i = phi i32 [ 0, %entry ], [ %next, %q ] BALLOT br label %q
        q: %j = phi i32 [ 0, %entry ], [ %i, %p ]
           %next = add i32 %j, 1  %again = icmp ult i32 %j, 1
           br i1 %again, label %p, label %end
        end: ret void";
    let mut outcomes: Vec<_> = (0..16).map(|seed| ballots(blocks, seed)).collect();
    outcomes.sort();
    outcomes.dedup();
    assert_eq!(outcomes, [[0b0001, 0b1111], [0b1111, 0b0001]]);
}

fn caught(is_caught: impl Fn(&mut Loaded, &Program, u64) -> bool) -> bool {
    (0..DEFAULT_SEEDS).any(|seed| {
        let program = generate(seed);
        is_caught(&mut load(&program), &program, seed)
    })
}

fn load(program: &Program) -> Loaded {
    let wave_size = Some(program.wave_size);
    support::load(&program.text, &Settings { wave_size, ..support::as_written("gfx1030") })
}

fn observations(run: &Run) -> impl Iterator<Item = (FunctionId, ValueId, &Seen)> {
    run.seen.iter().flat_map(|(&function, values)| {
        values.iter().enumerate().map(move |(index, seen)| (function, ValueId::new(index), seen))
    })
}

fn wrongly_uniform(
    module: &Module,
    run: &Run,
    is_uniform: &dyn Fn(FunctionId, ValueId) -> bool,
) -> Vec<String> {
    observations(run)
        .filter(|&(function, value, seen)| seen.differed && is_uniform(function, value))
        .map(|(function, value, _)| describe(module, function, value))
        .collect()
}

fn wrongly_placed(
    module: &Module,
    run: &Run,
    space_of: &dyn Fn(FunctionId, Operand) -> Option<AddressSpace>,
) -> Vec<String> {
    let fault = |(function, value, seen): (_, _, &Seen)| {
        let claimed = space_of(function, Operand::Value(value))?;
        let actual = seen.spaces.iter().find(|&&actual| !covers(claimed, actual))?;
        Some(format!("{}: {actual}, not {claimed}", describe(module, function, value)))
    };
    observations(run).filter_map(fault).collect()
}

/// Whether a pointer into `claimed` can lead to `actual`. Constant memory is part of global memory.
fn covers(claimed: AddressSpace, actual: AddressSpace) -> bool {
    claimed == actual
        || claimed == AddressSpace::FLAT
        || (claimed, actual) == (AddressSpace::GLOBAL, AddressSpace::CONSTANT)
}

fn describe(module: &Module, function: FunctionId, value: ValueId) -> String {
    let function = &module.functions[function];
    let Value { opcode, block, .. } = &function.values[value];
    let unnamed = || format!("{opcode:?} of {}", function.block_name(*block));
    format!("{} in @{}", function.value_name(value).unwrap_or_else(unnamed), function.name())
}
