//! When it structures a branch, LLVM hoists a phi's input that costs nothing, such as an
//! `extractelement`, out of one side. It hands that value to the first way without one into the
//! block where the sides meet. If lanes can reach that side by another way, as in
//! `if (a || b)`, they get garbage.
//!
//! Such an input is hidden at the end of its block, so that it has a cost and stays there. LLVM
//! makes more of them first: it splits a phi of vectors into one for each element, and takes the
//! `bitcast`s from around a phi.
//!
//! The hoisting saves registers, so it is left alone in the [shapes](shapes) where it is right. In
//! LLVM 22 a third way into the phi must also bring no poison, which would pass for the way without
//! a value. LLVM 23 hoists only if the other side is one block, and there is no third way.
//!
//! What only the code generator has [formed] is found by a rehearsal.

mod elements;
mod formed;
mod shapes;

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::formed::ERRATUM as FORMED;
use self::{elements::has_every_element, shapes::Shapes};
use super::{Erratum, Remedy, Repair, Stage, every_gpu, flow};
use crate::api::{self, Block, Function, Instruction, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "hoisted-phi-input",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Function(pin_inputs),
};

fn pin_inputs<'m>(repair: &Repair<'m>, function: Function<'m>) {
    let shapes = LazyCell::new(|| Shapes::new(function));
    // Otherwise the code generator may find poison that does not show yet.
    let shows_poison = repair.settings.optimises() && repair.is_optimised(function);
    let phis = function.instructions().filter(|each| each.opcode() == opcode::PHI);
    for phi in phis.filter(|&phi| can_be_hidden(phi)).collect::<Vec<_>>() {
        let has_no_poison = LazyCell::new(|| {
            let may_merge =
                |other: Instruction<'m>| shapes.is_on_way_to(other.block(), phi.block());
            api::oldest_faults() > 22
                || phi.operands().len() < 3
                || (shows_poison && phi.operands().all(|it| has_every_element(it, &may_merge)))
        });
        // Several cases of a switch may come from one block, and must bring the same value.
        let mut pinned = FxHashMap::default();
        for (index, (input, block)) in phi.operands().zip(phi.incoming_blocks()).enumerate() {
            if let Some(&same) = pinned.get(&block) {
                phi.set_operand(index, same);
                continue;
            }
            let end = block.terminator();
            let is_vector = input.ty().scalar() != input.ty() && !input.is_constant();
            let is_lost =
                || end.successors().count() == 1 && !(shapes.is_safe(block) && *has_no_poison);
            let misleads = || {
                api::oldest_faults() == 22
                    && shapes.enters_loop(block, phi.block())
                    && meets_phi_below(input, phi.block(), &shapes)
            };
            if !((is_vector || is_hoistable(input, block)) && (is_lost() || misleads())) {
                continue;
            }
            let made_here = input.as_instruction().filter(|each| each.block() == block);
            if let Some(vector) = made_here.filter(|_| is_vector) {
                pin_elements(repair, vector);
            }
            if made_here.is_none() || is_hoistable(input, block) {
                let hidden = repair.hide_until_selection(end, repair.element(end, input, 0), 1);
                let hidden = repair.with_element(end, input, 0, hidden);
                phi.set_operand(index, hidden);
                pinned.insert(block, hidden);
            }
        }
    }
}

/// Once a loop's first value is hoisted, LLVM takes any phi with that input for the one it meant.
fn meets_phi_below<'m>(input: Value<'m>, header: Block<'m>, shapes: &Shapes<'m>) -> bool {
    let users = input.users().filter_map(Value::as_instruction);
    let mut ways = users
        .filter(|user| user.opcode() == opcode::PHI)
        .flat_map(|phi| phi.operands().zip(phi.incoming_blocks()));
    ways.any(|(value, from)| value == input && shapes.dominates(header, from))
}

fn can_be_hidden(phi: Instruction<'_>) -> bool {
    phi.operands().len() > 1
        && matches!(
            phi.ty().scalar().shape(),
            TypeShape::Int(_) | TypeShape::Float(_) | TypeShape::BFloat | TypeShape::Pointer(_)
        )
}

/// The numbers that are put into a vector in its block become inputs themselves.
fn pin_elements<'m>(repair: &Repair<'m>, vector: Instruction<'m>) {
    let block = vector.block();
    let (mut open, mut seen) = (vec![vector], FxHashSet::default());
    while let Some(each) = open.pop() {
        if each.block() != block || !flow::is_move(each) || !seen.insert(each) {
            continue;
        }
        if each.opcode() == opcode::INSERT_ELEMENT
            && let Some(element) = each.operand(1).filter(|&it| is_hoistable(it, block))
        {
            each.set_operand(1, repair.hide_until_selection(each, element, 1));
        }
        open.extend(each.operands().filter_map(Value::as_instruction));
    }
}

fn is_hoistable<'m>(input: Value<'m>, block: Block<'m>) -> bool {
    let Some(input) = input.as_instruction() else { return false };
    let uncast = input.operand(0).filter(|_| input.opcode() == opcode::BITCAST);
    let mut forms = uncast.and_then(Value::as_instruction).into_iter().chain([input]);
    forms.any(|each| may_be_hoisted(each, block))
}

/// One that is elsewhere may be sunk into the block first.
fn may_be_hoisted<'m>(input: Instruction<'m>, block: Block<'m>) -> bool {
    let is_from_block =
        |operand: Value<'m>| operand.as_instruction().is_some_and(|each| each.block() == block);
    is_free(input) && !input.operands().any(is_from_block)
}

fn is_free(input: Instruction<'_>) -> bool {
    match input.opcode() {
        opcode::GEP => input.operands().skip(1).all(Value::is_constant),
        opcode::CALL => input.intrinsic() == Some("llvm.fabs"),
        opcode::EXTRACT_ELEMENT
        | opcode::INSERT_ELEMENT
        | opcode::SHUFFLE_VECTOR
        | opcode::EXTRACT_VALUE
        | opcode::TRUNC
        | opcode::ZEXT
        | opcode::BITCAST
        | opcode::PTR_TO_INT
        | opcode::INT_TO_PTR
        | opcode::ADDRSPACECAST
        | opcode::FNEG
        | opcode::FREEZE => true,
        _ => false,
    }
}
