//! The code generator marks divergent branches with intrinsics, and fails on a function that has
//! them already.
//!
//! Such IR was printed from the middle of a compile, and is refused.

use wavesmith_ir::say;

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "structured-input",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], refuse),
};

fn refuse<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    if matches!(call.intrinsic(), Some("llvm.amdgcn.if" | "llvm.amdgcn.else" | "llvm.amdgcn.loop"))
    {
        let does = say::has_structured_flow();
        repair.refuse(call, does, say::send_earlier_ir());
    }
}
