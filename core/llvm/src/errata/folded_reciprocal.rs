//! `llvm.amdgcn.rcp` of a constant is folded exactly, but for a `float` the instruction takes a
//! subnormal for zero, as its operand and as its result.
//!
//! A constant on which the two disagree is hidden, before the optimiser and before the selector,
//! since both fold it.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, TypeShape, Value, opcode};

pub const BEFORE_OPTIMISER: Erratum = Erratum {
    name: "folded-reciprocal",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Linked,
    remedy: Remedy::Instruction(&[opcode::CALL], hide_constant),
};

pub const BEFORE_CODE_GENERATOR: Erratum = Erratum { stage: Stage::Edited, ..BEFORE_OPTIMISER };

fn hide_constant<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    let is_flushed = |number: f32| number.is_subnormal() || number.recip().is_subnormal();
    if call.intrinsic() == Some("llvm.amdgcn.rcp")
        && matches!(call.ty().shape(), TypeShape::Float(32))
        && call.operand(0).and_then(Value::as_float).is_some_and(|it| is_flushed(it as f32))
    {
        repair.hide_operand(call, 0, 32);
    }
}
