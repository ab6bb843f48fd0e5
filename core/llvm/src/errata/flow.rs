//! Follows a number to its users, through the instructions that the code generator sees through.

use rustc_hash::FxHashSet;

use crate::api::{Instruction, Value, opcode};

/// Of casts, moves and arithmetic between a number and the user that counts.
const MAX_DEPTH: u32 = 5;
/// How many values one search looks at.
const MAX_SEARCHED: usize = 256;

/// Whether it only moves numbers into, out of or within vectors, or passes one on.
pub fn is_move(instruction: Instruction<'_>) -> bool {
    matches!(
        instruction.opcode(),
        opcode::EXTRACT_ELEMENT | opcode::INSERT_ELEMENT | opcode::SHUFFLE_VECTOR | opcode::FREEZE
    )
}

/// What a `phi` or a `select` chooses from.
pub fn options(choice: Value<'_>) -> Vec<Value<'_>> {
    match choice.operation() {
        Some(opcode::PHI) => choice.operands().collect(),
        Some(opcode::SELECT) => choice.operands().skip(1).collect(),
        _ => Vec::new(),
    }
}

/// Whether a search from `start` comes to a value that `is_sought`, or goes too far to tell.
pub fn finds<'m>(
    start: impl IntoIterator<Item = Value<'m>>,
    next: impl Fn(Value<'m>) -> Vec<Value<'m>>,
    is_sought: impl Fn(Value<'m>) -> bool,
) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), Vec::from_iter(start));
    while let Some(value) = pending.pop() {
        if seen.insert(value) {
            if is_sought(value) || seen.len() + pending.len() > MAX_SEARCHED {
                return true;
            }
            pending.extend(next(value));
        }
    }
    false
}

/// Whether an integer meets one of `bounds` in a minimum, a maximum or a comparison.
pub fn is_clamped(value: Value<'_>, bounds: &[i64]) -> bool {
    is_clamped_within(value, bounds, MAX_DEPTH)
}

fn is_clamped_within(value: Value<'_>, bounds: &[i64], depth: u32) -> bool {
    let meets_bound = |user: Instruction<'_>, slack: u64| {
        let numbers = user.operands().flat_map(Value::constant_elements);
        let mut numbers = numbers.filter_map(Value::as_signed);
        numbers.any(|number| bounds.iter().any(|bound| bound.abs_diff(number) <= slack))
    };
    value.users().filter_map(Value::as_instruction).any(|user| match user.opcode() {
        // A strict comparison is with the bound's neighbour.
        opcode::ICMP => meets_bound(user, 1),
        opcode::CALL => is_extremum(user) && meets_bound(user, 0),
        cast => {
            (is_move(user) || matches!(cast, opcode::SEXT | opcode::TRUNC))
                && depth > 0
                && is_clamped_within(*user, bounds, depth - 1)
        }
    })
}

/// Whether it is the minimum or maximum of two integers.
pub fn is_extremum(instruction: Instruction<'_>) -> bool {
    matches!(instruction.intrinsic(), Some("llvm.smin" | "llvm.smax" | "llvm.umin" | "llvm.umax"))
}

/// Whether the program may tell a result of 0.0 from one of -0.0. It does not where `nsz` says so,
/// nor where the result only goes, perhaps through arithmetic, to users that take both alike.
pub fn shows_sign_of_zero(instruction: Instruction<'_>) -> bool {
    // Bounds the work where a value has many users.
    let mut budget = 64;
    shows_sign(instruction, &mut budget)
}

fn shows_sign(instruction: Instruction<'_>, budget: &mut u32) -> bool {
    if instruction.ignores_sign_of_zero() {
        return false;
    }
    instruction.users().filter_map(Value::as_instruction).any(|user| {
        let Some(rest) = budget.checked_sub(1) else { return true };
        *budget = rest;
        let is_nonzero = |operand: Value<'_>| {
            let elements = operand.constant_elements();
            let is_nonzero = |each: &Value<'_>| each.as_float().is_some_and(|each| each != 0.0);
            !elements.is_empty() && elements.iter().all(is_nonzero)
        };
        match (user.opcode(), user.intrinsic().unwrap_or_default()) {
            (opcode::FCMP | opcode::FP_TO_SI | opcode::FP_TO_UI, _)
            | (_, "llvm.fabs" | "llvm.exp" | "llvm.exp2" | "llvm.amdgcn.exp2") => false,
            (opcode::FADD | opcode::FSUB, _) if user.operands().any(is_nonzero) => false,
            // In these, the sign of a zero decides no more than the sign of another zero.
            (opcode::FADD | opcode::FSUB | opcode::FMUL | opcode::FNEG | opcode::SELECT, _)
            | (opcode::FP_EXT | opcode::FP_TRUNC, _)
            | (_, "llvm.fma" | "llvm.fmuladd" | "llvm.rint") => shows_sign(user, budget),
            _ => !is_move(user) || shows_sign(user, budget),
        }
    })
}

/// The instructions that made a number, or the elements of a vector, behind moves and behind those
/// that `is_transparent` picks.
pub fn origins<'m>(
    value: Value<'m>,
    is_transparent: fn(Instruction<'m>) -> bool,
) -> Vec<Instruction<'m>> {
    let (mut found, mut open) = (Vec::new(), vec![value]);
    let mut seen = FxHashSet::default();
    while let Some(value) = open.pop() {
        let Some(each) = value.as_instruction().filter(|&each| seen.insert(each)) else { continue };
        if is_move(each) || is_transparent(each) {
            open.extend(each.operands());
        } else {
            found.push(each);
        }
    }
    found
}

/// The users of an address, and of the offsets and casts of it, unless there are more than `most`.
pub fn accesses(address: Value<'_>, most: usize) -> Option<Vec<Instruction<'_>>> {
    let (mut found, mut open, mut left) = (Vec::new(), vec![address], most);
    while let Some(address) = open.pop() {
        for user in address.users().filter_map(Value::as_instruction) {
            left = left.checked_sub(1)?;
            match user.opcode() {
                opcode::GEP | opcode::ADDRSPACECAST => open.push(*user),
                _ => found.push(user),
            }
        }
    }
    Some(found)
}

/// Whether it is an `fneg` or an `fabs`, which become a modifier of the user's operand.
pub fn is_sign_modifier(instruction: Instruction<'_>) -> bool {
    instruction.opcode() == opcode::FNEG || instruction.intrinsic() == Some("llvm.fabs")
}

/// Whether it is computed from a lane's number, on a way that has none of the opcodes in `barred`.
pub fn comes_from_lane(value: Instruction<'_>, barred: &[i32]) -> bool {
    let (mut found, mut next) = (vec![value], 0);
    while let Some(&each) = found.get(next).filter(|_| next < MAX_SEARCHED) {
        next += 1;
        let passes_on = match each.intrinsic() {
            Some("llvm.amdgcn.workitem.id.x") => return true,
            Some(name) => !name.starts_with("llvm.amdgcn."),
            None => each.opcode() != opcode::CALL && !barred.contains(&each.opcode()),
        };
        for operand in each.operands().filter(|_| passes_on).filter_map(Value::as_instruction) {
            if !found.contains(&operand) {
                found.push(operand);
            }
        }
    }
    false
}
