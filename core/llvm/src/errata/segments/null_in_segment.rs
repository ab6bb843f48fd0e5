//! LLVM infers that a flat pointer which is either null or in LDS is in LDS, and likewise for the
//! stack. It then folds `is.shared` or `is.private` of it to true, and does `llvm.ptrmask` in that
//! space, where null is all ones and does not survive a mask.
//!
//! The operand of such a call is veiled if a constant null can be traced to it.

use super::{
    is_flat, rehearsal,
    sources::{Sources, tests_segment},
    unveil, veil_first_operand,
};
use crate::{
    api::{Instruction, Value, opcode},
    errata::{Erratum, Remedy, Stage, every_gpu},
};

/// This and the next serve the other errata of segments too.
pub const BEFORE_OPTIMISER: Erratum = Erratum {
    name: "null-in-segment",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Unoptimised,
    remedy: Remedy::Module(rehearsal::veil_those_at_risk),
};

pub const AFTER_OPTIMISER: Erratum = Erratum {
    stage: Stage::Optimised,
    remedy: Remedy::Instruction(&[opcode::CALL], unveil),
    ..BEFORE_OPTIMISER
};

pub const BEFORE_CODE_GENERATOR: Erratum = Erratum {
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], |repair, call| {
        if repair.settings.opt_level > 0 && tested(call).and_then(risk).is_some() {
            veil_first_operand(repair, call);
        }
    }),
    ..BEFORE_OPTIMISER
};

/// The sources of a pointer that is a constant null on some paths, and in a segment on others.
pub(super) fn risk(pointer: Value<'_>) -> Option<Sources<'_>> {
    Some(Sources::of(pointer)).filter(|sources| sources.has_null && sources.has_segment())
}

/// The flat pointer that a call tests or masks.
pub(super) fn tested(call: Instruction<'_>) -> Option<Value<'_>> {
    let is_folded = tests_segment(call) || call.intrinsic() == Some("llvm.ptrmask");
    is_folded.then(|| call.operand(0))?.filter(|&pointer| is_flat(pointer))
}
