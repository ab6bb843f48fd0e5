//! A legacy product is +0.0 if either factor is a zero. The optimiser makes an ordinary product of it
//! once it knows that no infinity or NaN can meet that zero, and so may give -0.0.
//!
//! It can come to know that at any step, so both factors are hidden before the first.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "legacy-product",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Linked,
    remedy: Remedy::Instruction(&[opcode::CALL], hide_factors),
};

fn hide_factors<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    if matches!(call.intrinsic(), Some("llvm.amdgcn.fmul.legacy" | "llvm.amdgcn.fma.legacy"))
        && repair.settings.optimises()
        && !call.ignores_sign_of_zero()
    {
        (0..2).for_each(|factor| repair.hide_operand(call, factor, 32));
    }
}
