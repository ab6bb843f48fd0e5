//! `llvm.pow` becomes `exp2(y * log2(x))`, which is NaN for every negative `x`. So does `llvm.powi`,
//! unless it is multiplied out, and so do their constrained forms, whose constraints LLVM drops.
//!
//! Those that [the library](super::math_library) has not taken are computed from the magnitude of
//! `x`, and given the signs and special cases of C's `powf`. The precision stays LLVM's.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "power",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], expand),
};

fn expand<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    match call.intrinsic() {
        Some("llvm.pow" | "llvm.experimental.constrained.pow") => {}
        Some("llvm.experimental.constrained.powi") => {}
        Some("llvm.powi") if !is_multiplied(call) => {}
        _ => return,
    }
    if matches!(call.ty().scalar().shape(), TypeShape::Float(16 | 32) | TypeShape::BFloat) {
        let arguments: Vec<_> = call.arguments().take(2).collect();
        let power = |each: &[Value<'m>]| repair.insert(call, each, &ir(call, each[0], each[1]));
        repair.replace(call, repair.for_each_element(call, call.ty(), &arguments, power));
    }
}

/// Whether the code generator makes multiplications of an `llvm.powi`.
pub fn is_multiplied(call: Instruction<'_>) -> bool {
    let Some(exponent) = call.operand(1).and_then(Value::as_signed) else { return false };
    let function = call.function();
    exponent.unsigned_abs() < 8 || !(function.has("optsize") || function.has("minsize"))
}

fn ir(call: Instruction<'_>, base: Value<'_>, exponent: Value<'_>) -> String {
    let (ty, flag) = (base.ty().print(), if call.may_approximate() { "afn" } else { "" });
    let (widen, narrow) = if ty == "float" { ("bitcast", "bitcast") } else { ("fpext", "fptrunc") };
    let exponent = match exponent.ty().integer_bits() {
        Some(bits) => format!(
            "%y = sitofp i{bits} %b to float
             %is.whole = icmp eq i{bits} %b, %b
             %is.odd = trunc i{bits} %b to i1"
        ),
        None => format!(
            "%y = {widen} {ty} %b to float
             %whole = call float @llvm.trunc(float %y)
             %is.whole = fcmp oeq float %whole, %y
             %half = fmul float %y, 0.5
             %whole.half = call float @llvm.trunc(float %half)
             %is.uneven = fcmp une float %whole.half, %half
             %is.odd = and i1 %is.whole, %is.uneven"
        ),
    };
    format!(
        "%x = {widen} {ty} %a to float
         {exponent}
         %size = call float @llvm.fabs(float %x)
         %log = call {flag} float @llvm.log2(float %size)
         %scaled = fmul float %log, %y
         %general = call {flag} float @llvm.exp2(float %scaled)
         %is.zeroth = fcmp oeq float %y, 0.0
         %is.unit = fcmp oeq float %size, 1.0
         %is.one = or i1 %is.zeroth, %is.unit
         %unsigned = select i1 %is.one, float 1.0, float %general
         %sign = select i1 %is.odd, float %x, float 1.0
         %real = call float @llvm.copysign(float %unsigned, float %sign)
         %is.negative = call i1 @llvm.is.fpclass(float %x, i32 24)
         %is.complex = select i1 %is.whole, i1 false, i1 %is.negative
         %wide = select i1 %is.complex, float 0x7FF8000000000000, float %real
         %power = {narrow} float %wide to {ty}"
    )
}
