//! When it gathers bytes into one `v_perm`, LLVM takes those that an arithmetic shift has filled with
//! the sign for zeros, or for bytes past the end of the source.
//!
//! A shift by whole bytes is hidden if its upper bytes may be picked out and joined to others.

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::{Builder, Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "shifted-in-bytes",
    engines: &[22],
    gpus: |gpu| gpu.major() >= 8,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::ASHR], hide_shift),
};

/// As deep as LLVM looks for the origin of a byte.
const MAX_DEPTH: u32 = 6;

fn hide_shift<'m>(repair: &Repair<'m>, shift: Instruction<'m>) {
    let mut amounts = shift.operand(1).into_iter().flat_map(Value::constant_elements);
    if amounts.any(|each| each.as_unsigned().is_some_and(|bits| bits % 8 == 0))
        && is_gathered(*shift, MAX_DEPTH)
    {
        let copy = Builder::before(repair.module, shift).copy(shift);
        repair.replace(shift, repair.hide(shift, *copy, 32));
    }
}

/// Each step has one operand that is no constant, so the walk is over a tree.
fn is_gathered(value: Value<'_>, depth: u32) -> bool {
    value.users().filter_map(Value::as_instruction).any(|user| match user.opcode() {
        opcode::OR | opcode::INSERT_ELEMENT => true,
        opcode::CALL => matches!(user.intrinsic(), Some("llvm.fshl" | "llvm.fshr" | "llvm.bswap")),
        opcode::AND
        | opcode::SHL
        | opcode::LSHR
        | opcode::TRUNC
        | opcode::ZEXT
        | opcode::SEXT
        | opcode::EXTRACT_ELEMENT => {
            depth > 0
                && user.operands().skip(1).all(Value::is_constant)
                && is_gathered(*user, depth - 1)
        }
        _ => false,
    })
}
