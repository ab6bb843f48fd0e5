//! The code generator cannot structure the jumps of a `callbr`: it fails, or drops them.
//!
//! Where the assembly goes is known only to the assembly, so it is refused.

use wavesmith_ir::say;

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "asm-goto",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALLBR], refuse),
};

fn refuse<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    if call.callee().is_none() && call.successors().count() > 1 {
        let does = say::has_asm_goto();
        repair.refuse(call, does, say::return_from_assembly());
    }
}
