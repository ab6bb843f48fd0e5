//! Where it does not optimise, the code generator takes the high half of a 16-bit product from bit
//! 32 of a wide one. So `llvm.umul.with.overflow` and `llvm.smul.with.overflow` of up to 16 bits get
//! a wrong flag.
//!
//! The product is computed in 32 bits, which hold all of it.

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::{Instruction, TypeShape, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "narrow-product-overflow",
    engines: &[23],
    gpus: |gpu| gpu.has("16-bit-insts"),
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], widen),
};

fn widen<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    let extend = match call.intrinsic() {
        Some("llvm.umul.with.overflow") => "zext",
        Some("llvm.smul.with.overflow") => "sext",
        _ => return,
    };
    let arguments: Vec<_> = call.arguments().collect();
    let ty = arguments[0].ty();
    if ty.integer_bits().is_none_or(|bits| bits > 16) {
        return;
    }
    let [wide, truth] = [32, 1].map(|bits| match ty.shape() {
        TypeShape::Vector(_, length) => format!("<{length} x i{bits}>"),
        _ => format!("i{bits}"),
    });
    let (ty, pair) = (ty.print(), call.ty().print());
    let ir = format!(
        "%x = {extend} {ty} %a to {wide}
         %y = {extend} {ty} %b to {wide}
         %full = mul {wide} %x, %y
         %product = trunc {wide} %full to {ty}
         %kept = {extend} {ty} %product to {wide}
         %overflows = icmp ne {wide} %kept, %full
         %half = insertvalue {pair} poison, {ty} %product, 0
         %both = insertvalue {pair} %half, {truth} %overflows, 1"
    );
    repair.replace(call, repair.insert(call, &arguments, &ir));
}
