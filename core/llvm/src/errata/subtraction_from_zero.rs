//! `0.0 - x` is folded into its user as the negation of `x`. For an `x` of 0.0 that gives -0.0 in
//! place of 0.0, and so the wrong infinity from a division.
//!
//! The zero is hidden, unless the program cannot tell the two results apart.

use super::{Erratum, Remedy, Repair, Stage, every_gpu, flow};
use crate::api::{Instruction, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "subtraction-from-zero",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::FSUB], hide_zero),
};

fn hide_zero<'m>(repair: &Repair<'m>, subtraction: Instruction<'m>) {
    let (ty, from) = (subtraction.ty(), subtraction.operand(0).expect("it has two operands"));
    // A `double` is subtracted by adding its negative, which is not folded.
    if matches!(ty.scalar().shape(), TypeShape::Float(16 | 32) | TypeShape::BFloat)
        && from.constant_elements().into_iter().any(Value::is_zero)
        && flow::shows_sign_of_zero(subtraction)
    {
        match from.is_zero() {
            true => subtraction.set_operand(0, repair.hidden_zero(subtraction, ty, false)),
            false => repair.hide_operand(subtraction, 0, 32),
        }
    }
}
