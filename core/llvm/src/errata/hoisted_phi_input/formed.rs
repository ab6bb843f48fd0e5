//! The code generator makes such inputs and sides of its own: it lowers a `switch`, moves a vector's
//! element up from the join, or keeps an array in registers.
//!
//! Few functions have a side with several ways in. A copy of those goes through the code generator
//! as far as the faulty pass. If the fault is there, each way into such a side gets a block of its
//! own, so that the side is no longer a branch's direct target and nothing is hoisted from it.

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    settings::Settings,
    view::{BlockId, EntityRef},
};

use super::{is_free, may_be_hoisted, shapes::Shapes};
use crate::{
    api::{Block, Function, Instruction, Module, Value, opcode},
    errata::{Erratum, Remedy, Repair, Stage, Surroundings},
};

pub const ERRATUM: Erratum =
    Erratum { stage: Stage::Generating, remedy: Remedy::Module(part_ways), ..super::ERRATUM };

type Names = FxHashSet<Vec<u8>>;

fn part_ways(module: &mut Module, around: Surroundings<'_>) -> Result<(), String> {
    let wrong = rehearse(module, around, &names(module, |it| may_get_fault(it, around.settings)))?;
    if wrong.is_empty() {
        return Ok(());
    }
    let functions = module.functions().enumerate().filter(|(_, it)| wrong.contains(it.name()));
    let positions: Vec<_> = functions.map(|(position, _)| position).collect();
    around.machine.run_function_passes(module, &positions, "lower-switch,break-crit-edges")?;
    let repair = Repair::new(module, around);
    module.functions().filter(|it| wrong.contains(it.name())).for_each(|it| keep_ways(&repair, it));
    drop(repair);
    match rehearse(module, around, &wrong)?.is_empty() {
        true => Ok(()),
        false => Err("a phi's input would still be hoisted".into()),
    }
}

fn names(module: &Module, is_chosen: impl Fn(Function<'_>) -> bool) -> Names {
    let chosen = module.functions().filter(|&it| !it.is_declaration() && is_chosen(it));
    chosen.map(|function| function.name().to_owned()).collect()
}

fn may_get_fault(function: Function<'_>, settings: &Settings) -> bool {
    let blocks: Vec<_> = function.blocks().collect();
    if blocks.len() < 3 {
        return false;
    }
    let (shapes, ends) = (Shapes::new(function), || blocks.iter().map(|block| block.terminator()));
    // The shape changes where the code generator folds a branch, or gives two returns a phi.
    let is_settled = settings.optimises()
        && !function.has("optnone")
        && !ends().any(may_be_folded)
        && ends().filter(|end| end.opcode() == opcode::RET).nth(1).is_none();
    if !is_settled {
        return ends().any(|end| end.opcode() == opcode::SWITCH) || shapes.has_shared_block();
    }
    // A branch with one side gets the other only by having something put on its edge.
    let has_array = blocks[0].instructions().any(|each| each.opcode() == opcode::ALLOCA);
    let may_get_side =
        |join: BlockId| has_array || blocks[join.index()].instructions().any(may_move_up);
    blocks.iter().any(|&block| shapes.has_shared_side(block, may_get_side))
}

/// Whether it is free, and may be found to be computed already on one way into its block.
fn may_move_up(instruction: Instruction<'_>) -> bool {
    const MAX_USERS: usize = 64;
    let is_twin = |other: Instruction<'_>| {
        other.opcode() == instruction.opcode() && other.block() != instruction.block()
    };
    let has_twin = |value: Value<'_>| {
        let mut users = value.users().filter_map(Value::as_instruction).enumerate();
        !value.is_constant() && users.any(|(count, user)| count >= MAX_USERS || is_twin(user))
    };
    let Some(operand) = instruction.operand(0).filter(|_| is_free(instruction)) else {
        return false;
    };
    match operand.as_instruction().filter(|made| made.block() == instruction.block()) {
        Some(made) => made.opcode() == opcode::PHI && made.operands().any(has_twin),
        None => has_twin(operand),
    }
}

/// Our own passes decide some conditions, and leave the branch.
fn may_be_folded(end: Instruction<'_>) -> bool {
    let is_open = |it: Value<'_>| {
        it.is_constant() || it.as_instruction().is_some_and(|made| made.intrinsic().is_some())
    };
    end.successors().nth(1).is_some() && end.operands().any(is_open)
}

/// Those of `suspects` that would be compiled wrongly.
fn rehearse(module: &Module, around: Surroundings<'_>, suspects: &Names) -> Result<Names, String> {
    if suspects.is_empty() {
        return Ok(Names::default());
    }
    let mut copy = module.duplicate();
    copy.strip_debug_info();
    // A callee's LDS is laid out by its kernels, but a kernel needs no other.
    if names(&copy, |it| !it.is_kernel()).is_disjoint(suspects) {
        let others = copy.functions().filter(|it| !it.is_declaration() && it.is_kernel());
        others.filter(|it| !suspects.contains(it.name())).for_each(|it| it.internalise());
        around.machine.run_passes(&mut copy, "globaldce")?;
    }
    module.context().quietly(|| around.machine.prepare_to_structure(&mut copy))?;
    Ok(names(&copy, |it| suspects.contains(it.name()) && it.blocks().any(loses_input)))
}

/// The faulty pass's own conditions, for either order of the two sides.
fn loses_input(side: Block<'_>) -> bool {
    let Some(join) = only_successor(side) else { return false };
    let is_beside = |other: Block<'_>| other != side && only_successor(other) == Some(join);
    let phis = join.instructions().take_while(|each| each.opcode() == opcode::PHI);
    let ways = phis.flat_map(|phi| phi.operands().zip(phi.incoming_blocks()));
    let mut inputs = ways.filter(|(_, from)| *from == side).filter_map(|it| it.0.as_instruction());
    side.predecessors().nth(1).is_some()
        && side.predecessors().any(|branch| branch.terminator().successors().any(is_beside))
        && inputs.any(|input| input.block() == side && may_be_hoisted(input, side))
}

fn only_successor(block: Block<'_>) -> Option<Block<'_>> {
    let mut successors = block.terminator().successors();
    successors.next().filter(|_| successors.next().is_none())
}

/// The code generator would delete the new blocks if they were empty.
fn keep_ways<'m>(repair: &Repair<'m>, function: Function<'m>) {
    let shapes = Shapes::new(function);
    for block in function.blocks() {
        let is_empty = block.instructions().nth(1).is_none();
        if is_empty && only_successor(block).is_some_and(|side| shapes.is_shared(side)) {
            repair.insert(block.terminator(), &[], "call void @llvm.sideeffect()");
        }
    }
}
