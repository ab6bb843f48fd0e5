//! The block after a divergent loop must start by waking the lanes that left it. Without optimisation,
//! the scheduler may put other work first, which then runs on no lane. It does so where two uniform
//! selects share a comparison and another comes between them.
//!
//! Each way out of a loop gets a block of its own, with nothing to reorder. A block with several
//! predecessors needs none, for there LLVM adds one itself.

use rustc_hash::FxHashMap;

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Block, Builder, Function, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "late-loop-exit",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Function(separate_exits),
};

fn separate_exits<'m>(repair: &Repair<'m>, function: Function<'m>) {
    if repair.is_optimised(function) {
        return;
    }
    for block in possibly_in_loops(function) {
        let branch = block.terminator();
        if branch.is_call() || branch.successors().nth(1).is_none() {
            continue;
        }
        for exit in branch.successors().collect::<Vec<_>>() {
            if exit != block && exit.value().users().nth(1).is_none() {
                put_block_between(repair, block, exit);
            }
        }
    }
}

/// Every block of a loop lies, in the function's order, within the reach of a jump backwards.
fn possibly_in_loops(function: Function<'_>) -> Vec<Block<'_>> {
    let blocks: Vec<_> = function.blocks().collect();
    let positions: FxHashMap<_, _> = blocks.iter().copied().zip(0usize..).collect();
    let mut reach = usize::MAX;
    let is_reached = |block: &Block<'_>| {
        reach = block.terminator().successors().map(|to| positions[&to]).fold(reach, usize::min);
        reach <= positions[block]
    };
    blocks.into_iter().rev().filter(is_reached).collect()
}

/// `to` has no other predecessor, so each of its phis has one input.
fn put_block_between<'m>(repair: &Repair<'m>, from: Block<'m>, to: Block<'m>) {
    for phi in to.instructions().take_while(|each| each.opcode() == opcode::PHI) {
        // Only in unreachable code can it be its own input.
        let input = phi.operand(0).filter(|&input| input != *phi);
        repair.replace(phi, input.unwrap_or(phi.ty().poison()));
    }
    let branch = from.terminator();
    let (between, builder) = Builder::in_new_block(repair.module, branch.function());
    between.move_before(to);
    let edge = branch.operands().position(|each| each == to.value());
    branch.set_operand(edge.expect("it is a successor"), between.value());
    builder.switch(repair.module.int_type(32).constant(0), vec![(0, to)]);
}
