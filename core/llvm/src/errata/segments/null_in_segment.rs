//! LLVM infers that a flat pointer which is either null or in LDS is in LDS, and likewise for the
//! stack. It then folds `is.shared` or `is.private` of it to true, and does `llvm.ptrmask` and
//! comparisons in that space. There null is all ones, so it survives no mask and is the greatest.
//!
//! Such an operand is veiled if a constant null can be traced to it.

use super::{
    is_flat,
    sources::{Sources, tests_segment},
    unveil, veil_operand,
};
use crate::{
    api::{Instruction, Value, opcode},
    errata::{Erratum, Remedy, Stage, every_gpu},
};

/// It serves the other errata of segments too.
pub const AFTER_OPTIMISER: Erratum = Erratum {
    name: "null-in-segment",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Optimised,
    remedy: Remedy::Instruction(&[opcode::CALL], unveil),
};

pub const BEFORE_CODE_GENERATOR: Erratum = Erratum {
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL, opcode::ICMP], |repair, user| {
        let compared = user.operands().filter(|_| user.compares_order());
        for (index, pointer) in tested(user).into_iter().chain(compared).enumerate() {
            if repair.settings.opt_level > 0 && is_flat(pointer) && risk(pointer).is_some() {
                veil_operand(repair, user, index);
            }
        }
    }),
    ..AFTER_OPTIMISER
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
