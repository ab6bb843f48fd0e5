//! Two arithmetic shifts that are clamped to bytes and packed become one `v_ashr_pk`. LLVM takes the
//! upper half of its result for zero, but the instruction leaves there what the register held.
//!
//! A shift that is clamped to the range of a byte is hidden.

use super::{Erratum, Remedy, Repair, Stage, flow};
use crate::api::{Builder, Instruction, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "packed-shift",
    engines: &[22, 23],
    gpus: |gpu| gpu.has("ashr-pk-insts"),
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::ASHR], hide_shift),
};

fn hide_shift<'m>(repair: &Repair<'m>, shift: Instruction<'m>) {
    if shift.ty().integer_bits() >= Some(32) && flow::is_clamped(*shift, &[-128, 0, 127, 255]) {
        let copy = Builder::before(repair.module, shift).copy(shift);
        repair.replace(shift, repair.hide(shift, *copy, 32));
    }
}
