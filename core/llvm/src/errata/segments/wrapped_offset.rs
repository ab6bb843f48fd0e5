//! LLVM adds an offset to a flat pointer into LDS or the stack in that segment's 32 bits, even
//! without `inbounds`. An address below the segment then wraps round or becomes null, and an offset
//! from null counts from all ones.
//!
//! An access cannot tell, since it must be in bounds. So the base is veiled only where the result is
//! also compared, tested, made a number, handed on, or moved further where the inference has stopped.

use rustc_hash::FxHashSet;

use super::{Repair, constants, is_flat, sources::Sources, users, veil_operand};
use crate::{
    api::{Function, Instruction, Module, Value, opcode},
    errata::{Erratum, Remedy, Stage, bounds, every_gpu, flow},
};

pub const BEFORE_CODE_GENERATOR: Erratum = Erratum {
    name: "wrapped-offset",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Function(veil_bases),
};

/// No address in a segment is within a few such steps of 2³².
const MAX_STEP: u64 = 1 << 24;
/// A pointer with more uses than this, those of its offsets included, is taken to be observed.
const MAX_USES: usize = 256;

fn veil_bases<'m>(repair: &Repair<'m>, function: Function<'m>) {
    if !repair.is_optimised(function) {
        return;
    }
    let module = repair.module;
    let offsets: Vec<_> =
        function.instructions().filter(|&it| risk(module, it).is_some()).collect();
    let with_constants = |user| stray_constants(module, user).into_iter().map(move |it| (user, it));
    for (user, constant) in function.instructions().flat_map(with_constants).collect::<Vec<_>>() {
        constants::veil_casts(repair, user, constant);
    }
    offsets.into_iter().for_each(|offset| veil_operand(repair, offset, 0));
}

/// The sources of an offset that may wrap round, and would show it.
pub(super) fn risk<'m>(module: &'m Module, offset: Instruction<'m>) -> Option<Sources<'m>> {
    let sources = is_seen_unchecked(offset).then(|| Sources::of(*offset))?;
    (sources.has_segment() && (sources.has_null || may_stray(module, *offset))).then_some(sources)
}

/// The same for a cast of a sum to a pointer, of which the optimiser makes an offset.
pub(super) fn risk_of_sum(cast: Instruction<'_>) -> Option<Sources<'_>> {
    let operand_if =
        |value, opcode| Value::operand(value, 0).filter(|_| value.operation() == Some(opcode));
    let sum =
        operand_if(*cast, opcode::INT_TO_PTR).filter(|&it| it.operation() == Some(opcode::ADD))?;
    let base = sum.operands().find_map(|addend| operand_if(addend, opcode::PTR_TO_INT))?;
    let is_short =
        sum.operands().any(|addend| bounds::most(addend).is_some_and(|it| it < MAX_STEP));
    (!is_short && is_observed(*cast)).then(|| Sources::of(base)).filter(Sources::has_segment)
}

/// Whether it is an offset that nothing holds in bounds, and whose result shows.
pub(super) fn is_seen_unchecked(offset: Instruction<'_>) -> bool {
    is_unchecked(*offset) && is_observed(*offset)
}

fn is_unchecked(offset: Value<'_>) -> bool {
    offset.lacks_inbounds() && is_flat(offset) && !is_accessed_at_once(offset)
}

/// Its constant operands that hold such an offset.
pub(super) fn stray_constants<'m>(module: &'m Module, user: Instruction<'m>) -> Vec<Value<'m>> {
    let is_at_risk = |&operand: &Value<'m>| {
        let is_stray = |part| may_stray(module, part) && constants::holds_cast(part);
        constants::parts(operand).into_iter().any(is_stray)
            && (observes(user, operand) || (derives(user) && is_observed(*user)))
    };
    user.operands().filter(is_at_risk).collect()
}

/// Whether it is a flat `getelementptr` that may leave the range of a segment's addresses.
fn may_stray<'m>(module: &'m Module, offset: Value<'m>) -> bool {
    // Short steps add up in a loop, unless an access on the way holds them in bounds.
    let may_add_up = |base: Instruction<'_>| {
        matches!(base.opcode(), opcode::PHI | opcode::LOAD)
            && !users(*base).take(MAX_USES).any(|user| is_access(user, *base))
    };
    is_unchecked(offset)
        && (is_long(module, offset)
            || offset.operand(0).and_then(Value::as_instruction).is_some_and(may_add_up))
}

/// Whether a `getelementptr` may go backwards, or further than a short step.
pub(super) fn is_long<'m>(module: &'m Module, offset: Value<'m>) -> bool {
    let stride = offset.gep_source().map_or(1, |(source, _)| module.layout().stride(source).max(1));
    let is_short =
        |index| bounds::most(index).is_some_and(|steps| steps.saturating_mul(stride) < MAX_STEP);
    !offset.operands().skip(1).all(is_short)
}

/// Whether its own block loads or stores through it, so that it is in bounds.
fn is_accessed_at_once(offset: Value<'_>) -> bool {
    let Some(block) = offset.as_instruction().map(Instruction::block) else { return false };
    // A copy of no bytes may have any address.
    let is_sure = |user: Instruction<'_>| !user.is_call() && user.block() == block;
    users(offset).take(MAX_USES).any(|user| is_sure(user) && is_access(user, offset))
}

fn is_observed(pointer: Value<'_>) -> bool {
    let (mut seen, mut pending, mut uses) = (FxHashSet::default(), vec![(pointer, false)], 0);
    while let Some((pointer, stays_flat)) = pending.pop() {
        for user in users(pointer) {
            uses += 1;
            let is_moved_flat = stays_flat && user.opcode() == opcode::GEP;
            if observes(user, pointer) || is_moved_flat || uses > MAX_USES {
                return true;
            }
            if derives(user) && seen.insert(user) {
                pending.push((*user, stays_flat || stops_inference(user)));
            }
        }
    }
    false
}

fn stops_inference(derived: Instruction<'_>) -> bool {
    match derived.opcode() {
        opcode::PHI | opcode::SELECT => Sources::of(*derived).is_mixed(),
        _ => flow::is_move(derived),
    }
}

/// A cast back into a segment keeps only the bits that are right either way.
fn observes<'m>(user: Instruction<'m>, pointer: Value<'m>) -> bool {
    !(derives(user) || is_access(user, pointer) || user.opcode() == opcode::ADDRSPACECAST)
}

pub(super) fn derives(user: Instruction<'_>) -> bool {
    matches!(user.opcode(), opcode::GEP | opcode::PHI | opcode::SELECT)
        || flow::is_move(user)
        || user.intrinsic() == Some("llvm.ptrmask")
}

fn is_access<'m>(user: Instruction<'m>, pointer: Value<'m>) -> bool {
    match user.opcode() {
        opcode::LOAD => true,
        opcode::STORE => user.operand(0) != Some(pointer),
        opcode::ATOMIC_RMW | opcode::CMPXCHG => user.operands().skip(1).all(|it| it != pointer),
        _ => matches!(user.intrinsic(), Some("llvm.memcpy" | "llvm.memmove" | "llvm.memset")),
    }
}
