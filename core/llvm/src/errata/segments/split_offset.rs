//! A [wrapped offset](super::wrapped_offset) of the optimiser's own making.
//!
//! It splits `&tile[i + 1]` into two offsets, neither `inbounds`, and may move the second past a
//! choice of pointers. If the pointer stays flat, the inference moves only the first into the segment.
//! With an `i` of -1 that one wraps round, and the second then carries out of the aperture.
//!
//! The later offsets are moved into the segment too, where the wrap cancels out. That is right for
//! an address that ends in bounds. One that may not has been veiled, and so is no cast's offset.

use rustc_hash::FxHashMap;
use wavesmith_ir::view::AddressSpace;

use super::{
    segment_cast, users,
    wrapped_offset::{derives, is_long},
};
use crate::{
    api::{Builder, Function, Instruction, Module, TargetMachine, Value, opcode},
    errata::flow::{finds, options},
};

// What is not joined within these limits stays parted.
const MAX_CHOICES: u32 = 3;
const MAX_WAYS: usize = 8;
const MAX_ROUNDS: usize = 8;

pub fn join_split_offsets(module: &mut Module, machine: &TargetMachine) -> Result<(), String> {
    let changed = module.functions().enumerate().filter(|&(_, function)| join_in(module, function));
    let positions: Vec<_> = changed.map(|(position, _)| position).collect();
    if positions.is_empty() {
        Ok(())
    } else {
        machine.run_function_passes(module, &positions, "dce")
    }
}

/// Whether it casts what may be the first part of an offset whose rest is out of reach: that comes
/// after a choice of pointers, or has cancelled out in a comparison.
pub(super) fn is_parted<'m>(module: &'m Module, cast: Value<'m>) -> bool {
    // The constant part of a sum comes last.
    let is_first_part = |offset: Value<'m>| {
        may_wrap(module, offset) && !offset.operands().skip(1).all(Value::is_constant)
    };
    if segment_cast(cast).is_none() || !finds(cast.operands(), made_from, is_first_part) {
        return false;
    }
    let goes_on = |pointer: Value<'m>| {
        users(pointer).any(|user| match user.opcode() {
            opcode::ICMP => !user.operands().any(Value::is_zero),
            _ => user.lacks_inbounds(),
        })
    };
    let passed_on = |pointer: Value<'m>| {
        let choices = users(pointer).filter(|&user| derives(user) && user.opcode() != opcode::GEP);
        choices.map(|user| *user).collect()
    };
    finds([cast], passed_on, goes_on)
}

/// Returns whether it changed anything.
fn join_in<'m>(module: &'m Module, function: Function<'m>) -> bool {
    let is_flat_offset = |each: &Instruction<'_>| {
        each.lacks_inbounds() && each.ty().space() == Some(AddressSpace::FLAT)
    };
    let (mut left, mut has_joined): (Vec<_>, _) =
        (function.instructions().filter(is_flat_offset).collect(), false);
    // Joining one makes the next split, and that may stand earlier in the function.
    for _ in 0..MAX_ROUNDS {
        let count = left.len();
        left.retain(|&offset| {
            let base = offset.operand(0).expect("it has a base");
            let is_split = leads_to_wrap(module, base);
            if is_split {
                offset.replace_uses_with(apply(module, offset, base, offset, MAX_CHOICES));
                offset.erase();
            }
            !is_split
        });
        if left.len() == count {
            break;
        }
        has_joined = true;
    }
    has_joined
}

/// The offset of `model` from `base`, made before `at` and as near to the casts as it can be.
fn apply<'m>(
    module: &'m Module,
    model: Instruction<'m>,
    base: Value<'m>,
    at: Instruction<'m>,
    choices: u32,
) -> Value<'m> {
    let builder = Builder::before(module, at).located_at(model);
    if let Some(inner) = wrapped_operand(module, base) {
        return builder.address_space_cast(builder.gep_like(*model, inner), AddressSpace::FLAT);
    }
    let within = |base, at| apply(module, model, base, at, choices - 1);
    match base.as_instruction().filter(|_| choices > 0 && leads_to_wrap(module, base)) {
        Some(select) if select.opcode() == opcode::SELECT => {
            let sides: Vec<_> = options(base).into_iter().map(|side| within(side, at)).collect();
            builder.select_like(select, sides[0], sides[1])
        }
        Some(phi) if is_small_phi(phi) && can_precede(model, phi, at) => {
            let joined = Builder::before(module, phi).phi(base.ty());
            // Several cases of a switch may come from one block, and must bring the same value.
            let mut made = FxHashMap::default();
            for (input, block) in phi.operands().zip(phi.incoming_blocks()) {
                let input = *made.entry(block).or_insert_with(|| within(input, block.terminator()));
                joined.add_incoming(input, block);
            }
            *joined
        }
        _ => builder.gep_like(*model, base),
    }
}

fn is_small_phi(choice: Instruction<'_>) -> bool {
    choice.opcode() == opcode::PHI && choice.operands().len() <= MAX_WAYS
}

/// Whether the indices of `model`, which are known at `at`, are known on every way into `phi`.
fn can_precede<'m>(model: Instruction<'m>, phi: Instruction<'m>, at: Instruction<'m>) -> bool {
    let mut indices = model.operands().skip(1).filter_map(Value::as_instruction);
    indices.all(|index| at.block() == phi.block() && index.block() != phi.block())
        && phi
            .operands()
            .zip(phi.incoming_blocks())
            .all(|(input, from)| input != *from.terminator())
}

/// Whether it is a cast of a pointer that may have wrapped round, or a choice of such a cast.
fn leads_to_wrap<'m>(module: &'m Module, pointer: Value<'m>) -> bool {
    wrapped_operand(module, pointer).is_some()
        || finds([pointer], options, |option| is_parted(module, option))
}

fn wrapped_operand<'m>(module: &'m Module, cast: Value<'m>) -> Option<Value<'m>> {
    let inner = segment_cast(cast).and_then(|_| cast.operand(0))?;
    finds([inner], made_from, |each| may_wrap(module, each)).then_some(inner)
}

fn may_wrap<'m>(module: &'m Module, offset: Value<'m>) -> bool {
    offset.lacks_inbounds() && is_long(module, offset)
}

/// The pointers that may have wrapped round before this one was made of them.
fn made_from(pointer: Value<'_>) -> Vec<Value<'_>> {
    if pointer.lacks_inbounds() { pointer.operands().take(1).collect() } else { options(pointer) }
}
