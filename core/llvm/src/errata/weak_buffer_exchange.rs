//! A `cmpxchg weak` through a buffer's fat pointer never says whether it succeeded.
//!
//! It is made strong, which is the same instruction.

use super::{Erratum, Remedy, Repair, Stage, buffer_atomics::is_fat_pointer, every_gpu};
use crate::api::{Instruction, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "weak-buffer-exchange",
    engines: &[22],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CMPXCHG], make_strong),
};

fn make_strong<'m>(_: &Repair<'m>, exchange: Instruction<'m>) {
    if exchange.operand(0).is_some_and(is_fat_pointer) {
        exchange.make_strong();
    }
}
