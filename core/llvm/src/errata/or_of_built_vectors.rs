//! In the `or` of vectors that were put together from scalars, an element of all ones is lost.
//!
//! Such an `or` is done an element at a time, as the GPU would do it anyway.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "or-of-built-vectors",
    engines: &[22],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::OR], split),
};

fn split<'m>(repair: &Repair<'m>, or: Instruction<'m>) {
    if or.operands().any(is_built_with_ones) {
        let ir = format!("%either = or {} %a, %b", or.ty().scalar().print());
        let (operands, scalar): (Vec<_>, _) =
            (or.operands().collect(), |each: &[Value<'m>]| repair.insert(or, each, &ir));
        repair.replace(or, repair.for_each_element(or, or.ty(), &operands, scalar));
    }
}

fn is_built_with_ones(vector: Value<'_>) -> bool {
    let insertion = |value: Value<'_>| {
        value.as_instruction().is_some_and(|each| each.opcode() == opcode::INSERT_ELEMENT)
    };
    let steps = std::iter::successors(Some(vector), |step| step.operand(0))
        .take_while(|&each| insertion(each));
    let mut constants =
        steps.flat_map(|step| step.operands().take(2)).flat_map(Value::constant_elements);
    constants.any(|each| each.as_signed() == Some(-1))
}
