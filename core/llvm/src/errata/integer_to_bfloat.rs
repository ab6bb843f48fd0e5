//! An integer becomes a `bfloat` by way of `float`, so one of over 24 bits is rounded twice, and can
//! end one place off.
//!
//! The low bits of a large integer are first gathered into one, which only says whether any was set.
//! What is left is exact as a `float`, or for 64 bits as a `double`, and rounds as the whole would.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "integer-to-bfloat",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::SI_TO_FP, opcode::UI_TO_FP], round_once),
};

fn round_once<'m>(repair: &Repair<'m>, conversion: Instruction<'m>) {
    let (ty, integer) = (conversion.ty(), conversion.operand(0).expect("it has an operand"));
    let (TypeShape::BFloat, Some(width @ 25..=64)) =
        (ty.scalar().shape(), integer.ty().integer_bits())
    else {
        return;
    };
    let (via, precision) = if width <= 32 { ("float", 24) } else { ("double", 53) };
    let (convert, size) = match conversion.opcode() {
        opcode::SI_TO_FP => ("sitofp", format!("call i{width} @llvm.abs(i{width} %a, i1 false)")),
        _ => ("uitofp", format!("bitcast i{width} %a to i{width}")),
    };
    let low = (1i64 << width.saturating_sub(precision)) - 1;
    let ir = format!(
        "%size = {size}
         %is.large = icmp uge i{width} %size, {}
         %low = and i{width} %a, {low}
         %carried = add i{width} %low, {low}
         %marked = or i{width} %a, %carried
         %gathered = and i{width} %marked, {}
         %short = select i1 %is.large, i{width} %gathered, i{width} %a
         %exact = {convert} i{width} %short to {via}
         %brief = fptrunc {via} %exact to bfloat",
        1u64 << precision.min(width - 1),
        !low
    );
    let convert = |each: &[Value<'m>]| repair.insert(conversion, each, &ir);
    repair.replace(conversion, repair.for_each_element(conversion, ty, &[integer], convert));
}
