//! A `float` product that is rounded to 16 bits becomes a `v_fma_mix` that adds 0.0, which turns a
//! product of -0.0 into 0.0.
//!
//! Unless the program cannot tell those apart, the product becomes a multiply-add of a hidden -0.0.
//! That is exact, and is the same one instruction. A quotient that may end in a product is hidden.

use super::{Erratum, Remedy, Repair, Stage, flow};
use crate::api::{Instruction, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "narrowed-product",
    engines: &[22, 23],
    gpus: |gpu| gpu.has("fma-mix-insts"),
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::FP_TRUNC], add_negative_zero),
};

fn add_negative_zero<'m>(repair: &Repair<'m>, rounding: Instruction<'m>) {
    let wide = rounding.operand(0).expect("a cast has an operand");
    let is_mixed = matches!(wide.ty().scalar().shape(), TypeShape::Float(32))
        && (matches!(rounding.ty().scalar().shape(), TypeShape::Float(16))
            || repair.settings.target.gpu.has("fma-mix-bf16-insts"));
    if !is_mixed || !flow::shows_sign_of_zero(rounding) {
        return;
    }
    let mut origins = flow::origins(wide, flow::is_sign_modifier);
    origins.retain(|origin| !origin.ignores_sign_of_zero());
    for &product in origins.iter().filter(|origin| origin.opcode() == opcode::FMUL) {
        repair.replace(product, multiply_add(repair, product));
    }
    let may_end_in_product = |each: Instruction<'m>| {
        each.opcode() == opcode::FDIV
            && (each.may_use_reciprocal(repair.module)
                || each.operand(1).is_some_and(Value::is_constant))
    };
    if origins.into_iter().any(may_end_in_product) {
        repair.hide_operand(rounding, 0, 32);
    }
}

fn multiply_add<'m>(repair: &Repair<'m>, product: Instruction<'m>) -> Value<'m> {
    let zero = repair.hidden_zero(product, product.ty(), true);
    let arguments: Vec<_> = product.operands().chain([zero]).collect();
    let ty = product.ty().print();
    let ir = format!("%product = call {ty} @llvm.fma({ty} %a, {ty} %b, {ty} %c)");
    repair.insert(product, &arguments, &ir)
}
