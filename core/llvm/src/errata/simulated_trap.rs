//! gfx11 needs a loop in place of a trap. Having written it at the end of the function, LLVM skips
//! the blocks between, and leaves their pseudo-instructions unexpanded.
//!
//! That happens only where the trap ends its block, so empty assembly follows it.

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::{Instruction, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "simulated-trap",
    engines: &[22],
    gpus: |gpu| gpu.has("priv-enabled-trap2-nop-bug"),
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], follow),
};

fn follow<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    let end = call.block().terminator();
    if matches!(call.intrinsic(), Some("llvm.trap" | "llvm.ubsantrap"))
        && end.opcode() == opcode::UNREACHABLE
    {
        repair.insert(end, &[], "call void asm sideeffect \"\", \"\"()");
    }
}
