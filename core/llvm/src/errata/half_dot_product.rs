//! Two multiply-adds of extended `half`s become one `v_dot2`, which on gfx90a takes every subnormal
//! `half` for zero.
//!
//! The instruction is turned off in each function that extends a `half`, and does not ask for it by its
//! intrinsic.

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::{Function, Instruction, TypeShape, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "half-dot-product",
    engines: &[22, 23],
    gpus: |gpu| gpu.name() == "gfx90a",
    stage: Stage::Edited,
    remedy: Remedy::Function(turn_off),
};

fn turn_off<'m>(repair: &Repair<'m>, function: Function<'m>) {
    let extends_half = |each: Instruction<'_>| {
        let is_half = |from: Value<'_>| matches!(from.ty().scalar().shape(), TypeShape::Float(16));
        each.opcode() == opcode::FP_EXT && each.operands().any(is_half)
    };
    if function.instructions().any(extends_half) {
        repair.turn_off(function, "dot10-insts", "llvm.amdgcn.fdot2");
    }
}
