//! `(x + y) + bit` becomes one addition with a carry in, whose carry out is then taken for that of
//! the last step alone. It is also set when `x + y` wraps. Likewise for subtraction.
//!
//! Where the overflow of such a step is asked for, by an intrinsic or a comparison, the inner sum is
//! hidden. Each upper word of a wider addition is such a step too, if that word is itself a sum.

use super::{Erratum, Remedy, Repair, Stage, every_gpu, flow};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "carry-after-wrap",
    engines: &[22],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL, opcode::ADD, opcode::SUB], hide_sum),
};

/// Of the casts, shifts and moves that put a sum into an upper word.
const MAX_DEPTH: u32 = 5;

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
    let is_tested = |value: Instruction<'_>| {
        value.users().filter_map(Value::as_instruction).any(|user| user.opcode() == opcode::ICMP)
    };
    let width = step.operand(0).and_then(|each| each.ty().integer_bits());
    for (sum, bit) in [(0, 1), (1, 0)] {
        if width > Some(64) || (width > Some(32) && (step.is_call() || is_tested(step))) {
            hide_upper_sums(repair, step, sum, false, MAX_DEPTH);
        }
        let [Some(inner), Some(bit)] = [sum, bit].map(|at| step.operand(at)?.as_instruction())
        else {
            continue;
        };
        if is_sum(uncast(inner))
            && (is_bit(bit) || is_bit(uncast(bit)))
            && (step.is_call() || is_tested(step) || is_tested(inner))
        {
            repair.hide_operand(step, sum, 1);
        }
    }
}

fn hide_upper_sums<'m>(
    repair: &Repair<'m>,
    user: Instruction<'m>,
    index: usize,
    is_upper: bool,
    depth: u32,
) {
    let Some(part) = user.operand(index).and_then(Value::as_instruction) else { return };
    let is_upper = match part.opcode() {
        _ if is_upper && is_sum(part) => return repair.hide_operand(user, index, 1),
        _ if depth == 0 => return,
        opcode::SHL => is_upper || part.operand(1).and_then(Value::as_unsigned) >= Some(32),
        opcode::BITCAST => true,
        opcode::OR | opcode::ZEXT | opcode::SEXT => is_upper,
        _ if flow::is_move(part) => is_upper,
        _ => return,
    };
    (0..part.operands().len())
        .for_each(|at| hide_upper_sums(repair, part, at, is_upper, depth - 1));
}

/// What is behind changes of width, but for the extension that makes a number of a truth value.
fn uncast(value: Instruction<'_>) -> Instruction<'_> {
    let sources = std::iter::successors(Some(value), |each| {
        let is_cast = matches!(each.opcode(), opcode::TRUNC | opcode::ZEXT | opcode::FREEZE);
        let source = each.operand(0).filter(|source| source.ty().integer_bits() > Some(1));
        source.filter(|_| is_cast)?.as_instruction()
    });
    sources.take(MAX_DEPTH as usize).last().unwrap_or(value)
}

fn is_sum(value: Instruction<'_>) -> bool {
    match value.opcode() {
        opcode::ADD | opcode::SUB => true,
        // One whose overflow is never read becomes a plain sum.
        opcode::EXTRACT_VALUE => {
            let pair = value.operand(0).and_then(Value::as_instruction);
            pair.is_some_and(|pair| {
                pair.users().nth(1).is_none()
                    && pair.intrinsic().is_some_and(|name| name.ends_with(".with.overflow"))
            })
        }
        _ => false,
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
