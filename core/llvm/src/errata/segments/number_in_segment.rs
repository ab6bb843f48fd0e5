//! LLVM takes a flat pointer that is a constant number for one in LDS or on the stack, where it is
//! compared with such a pointer or may be chosen in its place. Only the low 32 bits are left.
//!
//! The constant is veiled.

use super::{is_flat, sources::Sources, veil};
use crate::{
    api::{Instruction, Value, opcode},
    errata::{Erratum, Remedy, Stage, every_gpu},
};

pub const BEFORE_CODE_GENERATOR: Erratum = Erratum {
    name: "number-in-segment",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(USERS, |repair, user| {
        if repair.is_optimised(user.function()) && risk(user).is_some() {
            let first = user.function().instructions().next().expect("it has a body");
            for number in user.operands().filter(|&each| is_number(each)) {
                user.replace_operand(number, veil(repair, first, number));
            }
        }
    }),
};

const USERS: &[i32] = &[opcode::SELECT, opcode::PHI, opcode::ICMP];

/// The sources of a pointer that meets a number here.
pub(super) fn risk(user: Instruction<'_>) -> Option<Sources<'_>> {
    if !USERS.contains(&user.opcode()) || !user.operands().any(is_number) {
        return None;
    }
    let pointer = match user.opcode() {
        opcode::ICMP => user.operands().find(|&each| !is_number(each))?,
        _ => *user,
    };
    Some(Sources::of(pointer)).filter(Sources::has_segment)
}

pub(super) fn is_number(pointer: Value<'_>) -> bool {
    pointer.operation() == Some(opcode::INT_TO_PTR)
        && is_flat(pointer)
        && pointer.operands().all(Value::is_constant)
}
