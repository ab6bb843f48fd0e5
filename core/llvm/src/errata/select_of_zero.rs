//! `x < 0.0 ? x : 0.0` becomes a minimum, which gives -0.0 for -0.0, though the comparison is false.
//! Likewise `x > -0.0 ? x : -0.0` becomes a maximum, which gives 0.0 for 0.0. Where a strict test
//! leaves a tie to `x`, as in `x ult 0.0 ? 0.0 : x`, the zero of the other sign goes wrong.
//!
//! The chosen zero is hidden, unless the program cannot tell the two results apart. The usual
//! `x > 0.0 ? x : 0.0` is right as a maximum, and stays one.

use super::{Erratum, Remedy, Repair, Stage, every_gpu, flow};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "select-of-zero",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::SELECT], hide_zero),
};

/// Bits of `LLVMRealPredicate`.
const EQUAL: i32 = 1;
const GREATER: i32 = 2;
const LESS: i32 = 4;

fn hide_zero<'m>(repair: &Repair<'m>, select: Instruction<'m>) {
    let test = select.operand(0).and_then(Value::as_instruction);
    let Some(test) = test.filter(|test| test.opcode() == opcode::FCMP) else { return };
    let order = test.float_predicate() & (LESS | GREATER);
    for (arm, other) in [(1, 2), (2, 1)] {
        let side = test.operands().position(|each| Some(each) == select.operand(other));
        let Some(side) = side.filter(|_| order == LESS || order == GREATER) else { continue };
        let is_minimum = (order == LESS) == ((side == 0) == (other == 1));
        let loses_tie = arm == 1 && test.float_predicate() & EQUAL == 0;
        let is_lost =
            |zero: f64| zero == 0.0 && zero.is_sign_positive() == (is_minimum != loses_tie);
        let constants = select.operand(arm).into_iter().flat_map(Value::constant_elements);
        if constants.filter_map(Value::as_float).any(is_lost) && flow::shows_sign_of_zero(select) {
            repair.hide_operand(select, arm, 32);
        }
    }
}
