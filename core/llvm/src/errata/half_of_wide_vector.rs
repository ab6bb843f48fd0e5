//! At `-O0`, a `half` that is widened into a `v_fma_mix` is read straight from its vector, even if
//! that takes more than one register. The code generator then fails.
//!
//! An extension or a division of `half`s from such a vector is done an element at a time, each hidden.

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::{Instruction, Type, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "half-of-wide-vector",
    engines: &[23],
    gpus: |gpu| gpu.major() >= 9,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::FP_EXT, opcode::FDIV], take_apart),
};

fn take_apart<'m>(repair: &Repair<'m>, operation: Instruction<'m>) {
    let is_from_wide = |operand: Value<'_>| {
        let extraction =
            operand.as_instruction().filter(|each| each.opcode() == opcode::EXTRACT_ELEMENT);
        is_wide(extraction.and_then(|each| each.operand(0)).unwrap_or(operand).ty())
    };
    if !operation.operands().any(is_from_wide) || repair.is_optimised(operation.function()) {
        return;
    }
    let operands: Vec<_> = operation.operands().collect();
    let (from, to) = (operands[0].ty().scalar().print(), operation.ty().scalar().print());
    let ir = match operation.opcode() {
        opcode::FDIV => format!("%quotient = fdiv {from} %a, %b"),
        _ => format!("%wide = fpext {from} %a to {to}"),
    };
    let compute = |elements: &[Value<'m>]| {
        let hidden: Vec<_> =
            elements.iter().map(|&each| repair.hide(operation, each, 16)).collect();
        repair.insert(operation, &hidden, &ir)
    };
    repair
        .replace(operation, repair.for_each_element(operation, operation.ty(), &operands, compute));
}

fn is_wide(ty: Type<'_>) -> bool {
    matches!(ty.shape(), TypeShape::Vector(_, 3..))
        && matches!(ty.scalar().shape(), TypeShape::Float(16) | TypeShape::BFloat)
}
