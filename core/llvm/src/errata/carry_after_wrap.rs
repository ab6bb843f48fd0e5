//! `(x + y) + bit` becomes one addition with a carry in, whose carry out is then taken for that of
//! the last step alone. It is also set when `x + y` wraps. Likewise for subtraction.
//!
//! Where the overflow of such a step is asked for, by an intrinsic or a comparison, the inner sum is
//! hidden.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "carry-after-wrap",
    engines: &[22],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL, opcode::ADD, opcode::SUB], hide_sum),
};

fn hide_sum<'m>(repair: &Repair<'m>, step: Instruction<'m>) {
    let is_carry_read = match step.intrinsic() {
        Some(name) => matches!(
            name,
            "llvm.uadd.with.overflow"
                | "llvm.usub.with.overflow"
                | "llvm.uadd.sat"
                | "llvm.usub.sat"
        ),
        None => step.opcode() != opcode::CALL,
    };
    if !is_carry_read {
        return;
    }
    for (sum, bit) in [(0, 1), (1, 0)] {
        let [Some(inner), Some(bit)] = [sum, bit].map(|at| step.operand(at)?.as_instruction())
        else {
            continue;
        };
        if !matches!(inner.opcode(), opcode::ADD | opcode::SUB) || !is_bit(bit) {
            continue;
        }
        let is_test = |user: Value<'_>| {
            user.as_instruction().is_some_and(|each| each.opcode() == opcode::ICMP)
        };
        if step.is_call() || step.users().chain(inner.users()).any(is_test) {
            repair.hide_operand(step, sum, 1);
        }
    }
}

fn is_bit(value: Instruction<'_>) -> bool {
    let is_one = |operand: Value<'_>| {
        operand.constant_elements().iter().any(|each| each.as_unsigned() == Some(1))
    };
    match value.opcode() {
        opcode::ZEXT | opcode::SEXT => {
            value.operand(0).and_then(|each| each.ty().integer_bits()) == Some(1)
        }
        opcode::SELECT | opcode::AND => value.operands().any(is_one),
        _ => false,
    }
}
