//! A DPP move is folded into `v_subrev` and the `rev` shifts as their first operand. But those
//! instructions swap their operands before the hardware applies DPP, so the wrong one comes from the
//! other lane. LLVM 23 also makes DPP moves from shuffles such as `__shfl_xor`.
//!
//! A moved integer that is subtracted, or is the amount of a shift, goes through an empty `asm`, so
//! the move stays an instruction of its own. It differs between lanes anyway.

use rustc_hash::FxHashSet;

use super::{Erratum, Remedy, Repair, Stage, flow};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "reversed-lane-move",
    engines: &[22, 23],
    gpus: |gpu| gpu.has("dpp"),
    stage: Stage::Edited,
    remedy: Remedy::Symbols(keep_moves),
};

fn keep_moves(repair: &Repair<'_>) {
    let intrinsics = repair.module.functions().filter(|function| {
        matches!(function.intrinsic(), Some(b"llvm.amdgcn.update.dpp" | b"llvm.amdgcn.mov.dpp"))
    });
    let mut open: Vec<_> = intrinsics.flat_map(|each| each.value().users()).collect();
    let mut seen = FxHashSet::default();
    while let Some(moved) = open.pop() {
        for user in moved.users().filter_map(Value::as_instruction).collect::<Vec<_>>() {
            if let Some(index) = reversed_operand(user)
                && user.operand(index) == Some(moved)
            {
                user.set_operand(index, pin(repair, user, moved));
            } else if may_vanish(user) && seen.insert(user) {
                open.push(*user);
            }
        }
    }
}

/// The operand that comes first in a `rev` instruction.
fn reversed_operand(user: Instruction<'_>) -> Option<usize> {
    match (user.opcode(), user.intrinsic().unwrap_or_default()) {
        (opcode::SUB | opcode::SHL | opcode::LSHR | opcode::ASHR, _)
        | (_, "llvm.usub.sat" | "llvm.ssub.sat")
        | (_, "llvm.usub.with.overflow" | "llvm.ssub.with.overflow") => Some(1),
        (_, "llvm.fshl" | "llvm.fshr") => Some(2),
        _ => None,
    }
}

/// Whether it may leave no instruction between a move and its user: a cast, or what masks a shift's
/// amount, or what puts the halves of a 64-bit number together or takes them apart.
fn may_vanish(user: Instruction<'_>) -> bool {
    let constant = || user.operand(1).and_then(Value::as_unsigned);
    match user.opcode() {
        opcode::BITCAST | opcode::TRUNC | opcode::ZEXT | opcode::SEXT | opcode::PTR_TO_INT => true,
        opcode::AND => user.operand(1).is_some_and(Value::is_constant),
        opcode::SHL | opcode::LSHR | opcode::ASHR => constant().is_some_and(|bits| bits % 32 == 0),
        opcode::OR => user.ty().integer_bits() > Some(32),
        _ => flow::is_move(user),
    }
}

fn pin<'m>(repair: &Repair<'m>, before: Instruction<'m>, moved: Value<'m>) -> Value<'m> {
    if !matches!(moved.ty().integer_bits(), Some(32 | 64 | 128)) {
        return repair.hide(before, moved, 32);
    }
    let ty = moved.ty().scalar().print();
    let ir =
        format!("%pinned = call {ty} asm \"\", \"=v,0\"({ty} %a) nounwind willreturn memory(none)");
    repair.for_each_element(before, moved.ty(), &[moved], |each| repair.insert(before, each, &ir))
}
