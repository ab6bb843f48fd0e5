//! A saturating conversion of a `half` or a `bfloat` to more than 32 bits saturates at 32. That is
//! wrong for infinities, and for every `bfloat` from 2^31 up.
//!
//! The number is first extended to `float`, which is exact.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, Type, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "wide-saturation",
    engines: &[23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], extend_first),
};

fn extend_first<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    if call.ty().integer_bits() > Some(32)
        && let Some(name @ ("llvm.fptosi.sat" | "llvm.fptoui.sat")) = call.intrinsic()
        && let Some(number) = call.operand(0).filter(|&number| is_narrow(number))
    {
        repair.replace(call, saturate(repair, call, name, number, call.ty()));
    }
}

fn is_narrow(number: Value<'_>) -> bool {
    matches!(number.ty().scalar().shape(), TypeShape::Float(16) | TypeShape::BFloat)
}

/// Converts to `ty` with one of the two saturating intrinsics, from no less than a `float`.
pub fn saturate<'m>(
    repair: &Repair<'m>,
    before: Instruction<'m>,
    intrinsic: &str,
    number: Value<'m>,
    ty: Type<'m>,
) -> Value<'m> {
    let (from, to) = (number.ty().scalar().print(), ty.scalar().print());
    let ir = match is_narrow(number) {
        true => format!(
            "%extended = fpext {from} %a to float
             %saturated = call {to} @{intrinsic}(float %extended)"
        ),
        false => format!("%saturated = call {to} @{intrinsic}({from} %a)"),
    };
    repair.for_each_element(before, ty, &[number], |each| repair.insert(before, each, &ir))
}
