//! `llvm.fma` of `bfloat` is computed as a `float` and then rounded again. A sum that lies just off
//! the middle between two `bfloat`s can so end one place off.
//!
//! The `float` is rounded to odd instead, which keeps it off the middle. The product is exact, so
//! Knuth's two-sum gives what the first rounding lost. After an overflow that is NaN, and is ignored.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "bfloat-multiply-add",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], round_once),
};

const ROUNDED_ONCE: &str = "\
    %x = fpext bfloat %a to float
    %y = fpext bfloat %b to float
    %addend = fpext bfloat %c to float
    %sum = call float @llvm.fma(float %x, float %y, float %addend)
    %product = fmul float %x, %y
    %of.addend = fsub float %sum, %product
    %of.product = fsub float %sum, %of.addend
    %lost.addend = fsub float %addend, %of.addend
    %lost.product = fsub float %product, %of.product
    %lost = fadd float %lost.product, %lost.addend
    %bits = bitcast float %sum to i32
    %lost.bits = bitcast float %lost to i32
    %signs = xor i32 %bits, %lost.bits
    %step = ashr i32 %signs, 31
    %towards.zero = add i32 %bits, %step
    %odd = or i32 %towards.zero, 1
    %is.inexact = fcmp one float %lost, 0.0
    %chosen = select i1 %is.inexact, i32 %odd, i32 %bits
    %wide = bitcast i32 %chosen to float
    %brief = fptrunc float %wide to bfloat";

fn round_once<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    let ty = call.ty();
    let is_packed = matches!(ty.shape(), TypeShape::Vector(_, 2..));
    let is_native = || is_packed && repair.settings.target.gpu.has("bf16-pk-insts");
    if call.intrinsic() == Some("llvm.fma")
        && matches!(ty.scalar().shape(), TypeShape::BFloat)
        && !call.may_approximate()
        && !is_native()
    {
        let operands: Vec<_> = call.operands().take(3).collect();
        let compute = |each: &[Value<'m>]| repair.insert(call, each, ROUNDED_ONCE);
        repair.replace(call, repair.for_each_element(call, ty, &operands, compute));
    }
}
