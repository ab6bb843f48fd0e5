//! A [wrapped offset](super::wrapped_offset) of the optimiser's own making.
//!
//! It splits `&tile[i + 1]` into two offsets, neither `inbounds`. If the pointer stays flat, the
//! inference moves only the first into the segment. With an `i` of -1 that one wraps round, and the
//! second then carries out of the aperture.
//!
//! The later offsets are moved into the segment too, where the wrap cancels out. That is right for
//! an address that ends in bounds. One that may not has been veiled, and so is no cast's offset.

use wavesmith_ir::view::AddressSpace;

use super::{
    segment_cast, users,
    wrapped_offset::{derives, is_long},
};
use crate::{
    api::{Builder, Instruction, Module, Value, opcode},
    errata::flow::finds,
};

pub fn join_split_offsets(module: &mut Module) {
    let module = &*module;
    let is_split = |offset: &Instruction<'_>| inner_part(module, *offset).is_some();
    let mut pending: Vec<_> = module.instructions().filter(is_split).collect();
    while let Some(offset) = pending.pop() {
        let (cast, inner) = inner_part(module, offset).expect("no other join changes its base");
        let builder = Builder::before(module, offset);
        let joined = builder.gep_like(*offset, inner);
        let flat = builder.address_space_cast(joined, AddressSpace::FLAT);
        let later: Vec<_> = users(*offset).filter(|user| user.opcode() == opcode::GEP).collect();
        offset.replace_uses_with(flat);
        offset.erase();
        cast.as_instruction().filter(|_| !cast.is_used()).into_iter().for_each(Instruction::erase);
        pending.extend(later.into_iter().filter(is_split));
    }
}

/// Whether it casts what may be the first part of an offset whose rest is out of reach: that comes
/// after a choice of pointers, or has cancelled out in a comparison.
pub(super) fn is_parted<'m>(module: &'m Module, cast: Instruction<'m>) -> bool {
    // The constant part of a sum comes last.
    let is_first_part = |offset: Value<'m>| {
        may_wrap(module, offset) && !offset.operands().skip(1).all(Value::is_constant)
    };
    if segment_cast(*cast).is_none() || !finds(cast.operands(), made_from, is_first_part) {
        return false;
    }
    let goes_on = |pointer: Value<'m>| {
        users(pointer).any(|user| match user.opcode() {
            opcode::GEP => matches!(user.gep_source(), Some((_, false))),
            opcode::ICMP => !user.operands().any(Value::is_zero),
            _ => false,
        })
    };
    let passed_on = |pointer: Value<'m>| {
        let choices = users(pointer).filter(|&user| derives(user) && user.opcode() != opcode::GEP);
        choices.map(|user| *user).collect()
    };
    finds([*cast], passed_on, goes_on)
}

/// For a flat offset without `inbounds`: the cast that it starts from, and that cast's operand, if
/// this may have wrapped round.
fn inner_part<'m>(module: &'m Module, offset: Instruction<'m>) -> Option<(Value<'m>, Value<'m>)> {
    let cast = matches!(offset.gep_source(), Some((_, false))).then(|| offset.operand(0))??;
    let inner = segment_cast(cast).and(cast.operand(0))?;
    finds([inner], made_from, |each| may_wrap(module, each)).then_some((cast, inner))
}

fn may_wrap<'m>(module: &'m Module, offset: Value<'m>) -> bool {
    matches!(offset.gep_source(), Some((_, false))) && is_long(module, offset)
}

/// The pointers that may have wrapped round before this one was made of them.
fn made_from(pointer: Value<'_>) -> Vec<Value<'_>> {
    match (pointer.gep_source(), pointer.operation()) {
        (Some((_, false)), _) => pointer.operands().take(1).collect(),
        (_, Some(opcode::PHI)) => pointer.operands().collect(),
        (_, Some(opcode::SELECT)) => pointer.operands().skip(1).collect(),
        _ => Vec::new(),
    }
}
