//! LLVM infers that a flat pointer which is either null or in LDS is in LDS, and likewise for the
//! stack. It then folds `is.shared` or `is.private` of it to true, and does `llvm.ptrmask` in that
//! space, where null is all ones and does not survive a mask.
//!
//! The operand of such a call is veiled if a constant null can be traced to it. Where a request
//! states values, any pointer may turn out to be null.

use wavesmith_ir::view::AddressSpace;

use super::{
    Repair, behind_veil,
    sources::{Reach, Sources, tests_segment},
    unveil, veil_first_operand,
};
use crate::{
    api::{Instruction, Value, opcode},
    errata::{Erratum, Remedy, Stage, every_gpu},
};

pub const BEFORE_OPTIMISER: Erratum = Erratum {
    name: "null-in-segment",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Linked,
    remedy: Remedy::Instruction(&[opcode::CALL], |repair, call| {
        if repair.settings.optimises() && is_at_risk(repair, call, Reach::Module) {
            veil_first_operand(repair, call, "");
        }
    }),
};

pub const AFTER_OPTIMISER: Erratum = Erratum {
    stage: Stage::Optimised,
    remedy: Remedy::Instruction(&[opcode::CALL], unveil),
    ..BEFORE_OPTIMISER
};

pub const BEFORE_CODE_GENERATOR: Erratum = Erratum {
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], |repair, call| {
        if repair.settings.opt_level > 0 && is_at_risk(repair, call, Reach::Function) {
            veil_first_operand(repair, call, "");
        }
    }),
    ..BEFORE_OPTIMISER
};

fn is_at_risk<'m>(repair: &Repair<'m>, call: Instruction<'m>, reach: Reach) -> bool {
    tested(call).is_some_and(|pointer| is_mixed(repair, pointer, call, reach))
}

/// Whether it is a constant null on some paths, and in a segment on others.
pub(super) fn is_mixed<'m>(
    repair: &Repair<'m>,
    pointer: Value<'m>,
    user: Instruction<'m>,
    reach: Reach,
) -> bool {
    let sources = Sources::of(repair, pointer, user.function(), reach);
    let may_get_null = reach == Reach::Module && repair.settings.states_values();
    sources.has_segment && (sources.has_null || may_get_null)
}

/// Whether the optimiser may put it at risk.
pub(super) fn is_doubtful<'m>(repair: &Repair<'m>, call: Instruction<'m>) -> bool {
    let bare = tested(call).filter(|it| it.as_instruction().and_then(behind_veil).is_none());
    bare.is_some_and(|it| Sources::of(repair, it, call.function(), Reach::Module).is_open)
}

/// The flat pointer that a call tests or masks.
fn tested(call: Instruction<'_>) -> Option<Value<'_>> {
    let is_folded = tests_segment(call) || call.intrinsic() == Some("llvm.ptrmask");
    call.operand(0).filter(|it| is_folded && it.ty().space() == Some(AddressSpace::FLAT))
}
