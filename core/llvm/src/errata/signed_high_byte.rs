//! A 16-bit arithmetic shift by 8 is folded into its user as a signed byte. That fills all 32 bits
//! with the sign, where a zero extension counted on the upper 16 being clear.
//!
//! Where such a shift, or a signed byte of 16 bits, is extended with zeros, it is hidden, so that
//! the extension gets a mask of its own.

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "signed-high-byte",
    engines: &[22],
    gpus: |gpu| gpu.has("sdwa"),
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::ZEXT], hide_source),
};

fn hide_source<'m>(repair: &Repair<'m>, extension: Instruction<'m>) {
    let Some(source) = extension.operand(0).and_then(Value::as_instruction) else { return };
    if source.ty().integer_bits() == Some(16)
        && matches!(source.opcode(), opcode::ASHR | opcode::SEXT)
    {
        repair.hide_operand(extension, 0, 16);
    }
}
