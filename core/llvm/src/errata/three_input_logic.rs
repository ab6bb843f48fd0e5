//! The matcher for `v_bitop3` builds a wrong truth table when one value comes up twice in an
//! expression.
//!
//! The code generator writes such expressions itself, so no look at the IR can rule them out. The
//! instruction is turned off in every function that does not ask for it by its intrinsic.

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::Function;

pub const ERRATUM: Erratum = Erratum {
    name: "three-input-logic",
    engines: &[22],
    gpus: |gpu| gpu.has("bitop3-insts"),
    stage: Stage::Edited,
    remedy: Remedy::Function(turn_off),
};

fn turn_off<'m>(repair: &Repair<'m>, function: Function<'m>) {
    repair.turn_off(function, "bitop3-insts", "llvm.amdgcn.bitop3");
}
