//! At `-O0`, the instruction that converts two `float`s to 16-bit integers with saturation gets only
//! the low half of each operand.
//!
//! The vector is converted an element at a time.

use super::{Erratum, Remedy, Repair, Stage, wide_saturation::saturate};
use crate::api::{Instruction, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "packed-saturation",
    engines: &[23],
    gpus: |gpu| gpu.major() >= 11,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], convert_apart),
};

fn convert_apart<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    let ty = call.ty();
    if ty != ty.scalar()
        && ty.integer_bits() <= Some(16)
        && let Some(name @ ("llvm.fptosi.sat" | "llvm.fptoui.sat")) = call.intrinsic()
        && let Some(numbers) = call.operand(0).filter(|_| !repair.is_optimised(call.function()))
    {
        repair.replace(call, saturate(repair, call, name, numbers, ty));
    }
}
