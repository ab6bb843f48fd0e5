//! The maximum of `x` and `|x|`, clamped to the range from 0 to 1, is taken for a clamp of `x`.
//!
//! Where a maximum's operands differ only in sign modifiers, one of them is hidden.

use super::{Erratum, Remedy, Repair, Stage, every_gpu, flow};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "maximum-of-itself",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], hide_operand),
};

fn hide_operand<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    if let Some("llvm.maxnum" | "llvm.maximumnum" | "llvm.maximum") = call.intrinsic()
        && let (Some(left), Some(right)) = (call.operand(0), call.operand(1))
        && left != right
        && unmodified(left) == unmodified(right)
    {
        repair.hide_operand(call, 1, 32);
    }
}

fn unmodified(value: Value<'_>) -> Option<Value<'_>> {
    let inner = |each: &Value<'_>| each.as_instruction().is_some_and(flow::is_sign_modifier);
    // Unreachable code may negate its own result.
    std::iter::successors(Some(value), |each| each.operand(0)).take(4).find(|each| !inner(each))
}
