//! The code generator fails to extend a vector if neither its length nor the width of its elements
//! is a power of two, and lengthening it gives it the result's size, as from `<3 x i24>` to
//! `<3 x i32>`.
//!
//! Such a vector is extended element by element. The results are hidden, or the code generator would
//! put them together again.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "odd-vector-extension",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::ZEXT, opcode::SEXT], split),
};

fn split<'m>(repair: &Repair<'m>, extension: Instruction<'m>) {
    let Some(vector) = extension.operand(0) else { return };
    let TypeShape::Vector(element, length) = vector.ty().shape() else { return };
    if length.is_power_of_two() || element.integer_bits().is_none_or(u32::is_power_of_two) {
        return;
    }
    let name = if extension.opcode() == opcode::ZEXT { "zext" } else { "sext" };
    let ir =
        format!("%wide = {name} {} %a to {}", element.print(), extension.ty().scalar().print());
    let extend =
        |each: &[Value<'m>]| repair.hide(extension, repair.insert(extension, each, &ir), 1);
    repair
        .replace(extension, repair.for_each_element(extension, extension.ty(), &[vector], extend));
}
