//! LLVM adds an offset to a flat pointer into LDS or the stack in that segment's 32 bits, even
//! without `inbounds`. An address below the segment then wraps round, or becomes null.
//!
//! An access cannot tell, since it must be in bounds. So the base is veiled only where the result is
//! also compared, tested, made a number or handed on.

use rustc_hash::FxHashSet;
use wavesmith_ir::view::AddressSpace;

use super::{
    Repair, behind_veil, rehearsal,
    sources::{Reach, Sources, users},
    veil, veil_first_operand,
};
use crate::{
    api::{Builder, Function, Instruction, Module, Value, opcode},
    errata::{Erratum, Remedy, Stage, every_gpu, flow},
};

/// The rehearsal serves `null-in-segment` too.
pub const REHEARSAL: Erratum = Erratum {
    name: "wrapped-offset",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Unoptimised,
    remedy: Remedy::Module(rehearsal::veil_those_at_risk),
};

pub const BEFORE_OPTIMISER: Erratum =
    Erratum { remedy: Remedy::Function(veil_constants), ..REHEARSAL };

pub const BEFORE_CODE_GENERATOR: Erratum = Erratum {
    stage: Stage::Edited,
    remedy: Remedy::Function(|repair, function| {
        if !repair.is_optimised(function) {
            return;
        }
        let at_risk = function.instructions().filter(|&each| is_at_risk(repair, each));
        for offset in at_risk.collect::<Vec<_>>() {
            veil_first_operand(repair, offset, "");
        }
        veil_constants(repair, function);
    }),
    ..REHEARSAL
};

/// No address in a segment is within a few such steps of 2³².
const MAX_STEP: u64 = 1 << 24;
/// A pointer that makes more others than this is taken to be observed.
const MAX_DERIVED: usize = 256;

/// For a function in which nothing is left to inline.
pub(super) fn is_at_risk<'m>(repair: &Repair<'m>, offset: Instruction<'m>) -> bool {
    let trace = |pointer| Sources::of(repair, pointer, offset.function(), Reach::Function);
    may_stray(repair.module, *offset) && is_observed(*offset) && {
        // A stack slot may yet become a register.
        let sources = trace(*offset);
        sources.has_segment || sources.homes.iter().any(|&home| trace(home).has_segment)
    }
}

/// Whether the optimiser may put it at risk.
pub(super) fn is_doubtful<'m>(repair: &Repair<'m>, offset: Instruction<'m>) -> bool {
    may_stray(repair.module, *offset) && is_observed(*offset) && {
        let sources = Sources::of(repair, *offset, offset.function(), Reach::Module);
        sources.has_segment || sources.is_open
    }
}

/// A constant offset from a variable becomes an instruction.
fn veil_constants<'m>(repair: &Repair<'m>, function: Function<'m>) {
    for user in function.instructions().collect::<Vec<_>>() {
        for offset in user.operands() {
            let is_at_risk = offset.expression_opcode() == Some(opcode::GEP)
                && may_stray(repair.module, offset)
                && Sources::of(repair, offset, function, Reach::Function).has_segment
                && (observes(user, offset) || (derives(user) && is_observed(*user)));
            if !is_at_risk {
                continue;
            }
            // At the start, so that it serves a phi too, and is the same for each of its ways.
            let first = function.instructions().next().expect("it has a body");
            let base = veil(repair, first, offset.operand(0).expect("it has a base"), "");
            let moved = Builder::before(repair.module, first).gep_like(offset, base);
            user.replace_operand(offset, moved);
        }
    }
}

/// Whether it is a flat `getelementptr` that may leave the range of a segment's addresses.
fn may_stray<'m>(module: &'m Module, offset: Value<'m>) -> bool {
    let Some((source, false)) = offset.gep_source() else { return false };
    if offset.ty().element_space() != Some(AddressSpace::FLAT) {
        return false;
    }
    let stride = module.layout().stride(source).max(1);
    let is_short = |index: Value<'_>| {
        let steps = index.as_signed().and_then(|it| u64::try_from(it).ok());
        steps.is_some_and(|steps| steps.saturating_mul(stride) < MAX_STEP)
    };
    !offset.operands().skip(1).all(is_short) || may_run_away(offset)
}

/// Short steps add up in a loop, unless an access on the way holds them in bounds.
fn may_run_away(offset: Value<'_>) -> bool {
    let Some(mut base) = offset.operand(0).and_then(Value::as_instruction) else { return false };
    if let Some(veiled) = behind_veil(base) {
        let Some(veiled) = veiled.0.as_instruction() else { return false };
        base = veiled;
    }
    matches!(base.opcode(), opcode::PHI | opcode::LOAD)
        && !is_accessed(*base)
        && !is_accessed(offset)
}

fn is_accessed(pointer: Value<'_>) -> bool {
    let veiled = users(pointer).filter(|&it| behind_veil(it).is_some()).map(|it| *it);
    veiled.chain([pointer]).any(|form| users(form).any(|user| is_access(user, form)))
}

fn is_observed(pointer: Value<'_>) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![pointer]);
    while let Some(pointer) = pending.pop() {
        for user in users(pointer) {
            if observes(user, pointer) || seen.len() > MAX_DERIVED {
                return true;
            }
            if derives(user) && seen.insert(user) {
                pending.push(*user);
            }
        }
    }
    false
}

/// A cast back into a segment keeps only the bits that are right either way.
fn observes<'m>(user: Instruction<'m>, pointer: Value<'m>) -> bool {
    !(derives(user) || is_access(user, pointer) || user.opcode() == opcode::ADDRSPACECAST)
}

fn derives(user: Instruction<'_>) -> bool {
    matches!(user.opcode(), opcode::GEP | opcode::PHI | opcode::SELECT)
        || flow::is_move(user)
        || user.intrinsic() == Some("llvm.ptrmask")
        || behind_veil(user).is_some()
}

fn is_access<'m>(user: Instruction<'m>, pointer: Value<'m>) -> bool {
    match user.opcode() {
        opcode::LOAD => true,
        opcode::STORE => user.operand(0) != Some(pointer),
        opcode::ATOMIC_RMW | opcode::CMPXCHG => user.operands().skip(1).all(|it| it != pointer),
        _ => matches!(user.intrinsic(), Some("llvm.memcpy" | "llvm.memmove" | "llvm.memset")),
    }
}
