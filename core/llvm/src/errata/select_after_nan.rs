//! In `x one K ? y : K`, the code generator spares a constant by choosing `x` in place of `K`. But
//! the comparison is also false when `x` is NaN.
//!
//! It gets there from `x ueq K ? K : y` too, and makes such selects itself, out of vectors and
//! arithmetic. So the constant of either comparison is hidden. Where a select rests on comparisons
//! that may be merged into one of those, an arm that is the constant or its negative is hidden.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "select-after-nan",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::FCMP, opcode::SELECT], hide_constant),
};

/// Values of `LLVMRealPredicate`.
const ORDERED_AND_UNEQUAL: i32 = 6;
const UNORDERED_OR_EQUAL: i32 = 9;
/// Of `and`, `or` and `not` between the comparisons and the select.
const MAX_DEPTH: u32 = 3;

/// An instruction holds these and their negatives for nothing, so LLVM does not spare them.
const INLINE_CONSTANTS: [f64; 4] = [0.5, 1.0, 2.0, 4.0];

fn hide_constant<'m>(repair: &Repair<'m>, instruction: Instruction<'m>) {
    if instruction.opcode() == opcode::SELECT {
        hide_arms(repair, instruction);
    } else if is_at_risk(instruction)
        && let Some(at) = instruction.operands().position(|each| !magnitudes(Some(each)).is_empty())
    {
        repair.hide_operand(instruction, at, 32);
    }
}

/// Whether it is a comparison whose constant may be hidden.
pub fn is_at_risk(test: Instruction<'_>) -> bool {
    test.opcode() == opcode::FCMP
        && matches!(test.float_predicate(), ORDERED_AND_UNEQUAL | UNORDERED_OR_EQUAL)
}

fn hide_arms<'m>(repair: &Repair<'m>, select: Instruction<'m>) {
    for arm in [1, 2] {
        let chosen = magnitudes(select.operand(arm));
        if chosen.is_empty() {
            continue;
        }
        let mut tests = Vec::new();
        // A select of a select may become one, of both conditions.
        let users = select.users().filter_map(Value::as_instruction);
        for each in users.filter(|user| user.opcode() == opcode::SELECT).take(1).chain([select]) {
            gather(each.operand(0), MAX_DEPTH, &mut tests);
        }
        let is_of_constant = |test: &Instruction<'_>| {
            test.operands()
                .flat_map(|each| magnitudes(Some(each)))
                .any(|each| chosen.contains(&each))
        };
        let may_merge_with = |test: &Instruction<'_>, other: &Instruction<'_>| {
            other != test
                && other.operands().any(|x| !x.is_constant() && test.operands().any(|y| x == y))
        };
        let mut suspects = tests.iter().filter(|test| is_of_constant(test));
        if suspects.any(|test| tests.iter().any(|other| may_merge_with(test, other))) {
            repair.hide_operand(select, arm, 32);
        }
    }
}

/// Of a constant's elements. LLVM leaves zeros, infinities and NaNs alone.
fn magnitudes(value: Option<Value<'_>>) -> Vec<f64> {
    let numbers = value.into_iter().flat_map(Value::constant_elements).filter_map(Value::as_float);
    numbers
        .map(f64::abs)
        .filter(|size| size.is_normal() && !INLINE_CONSTANTS.contains(size))
        .collect()
}

fn gather<'m>(condition: Option<Value<'m>>, depth: u32, tests: &mut Vec<Instruction<'m>>) {
    let Some(condition) = condition.and_then(Value::as_instruction) else { return };
    match condition.opcode() {
        opcode::FCMP => tests.push(condition),
        opcode::AND | opcode::OR | opcode::XOR | opcode::SELECT | opcode::FREEZE if depth > 0 => {
            condition.operands().for_each(|operand| gather(Some(operand), depth - 1, tests));
        }
        opcode::EXTRACT_ELEMENT if depth > 0 => gather(condition.operand(0), depth - 1, tests),
        _ => {}
    }
}
