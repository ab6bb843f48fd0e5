//! A `cmpxchg weak` through a buffer's fat pointer never says whether it succeeded.
//!
//! It is made strong, which is the same instruction.

use super::{Erratum, Remedy, Stage, buffer_atomics::is_fat_pointer, every_gpu};
use crate::api::{Instruction, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "weak-buffer-exchange",
    engines: &[22],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CMPXCHG], |_, exchange| make_strong(exchange)),
};

pub fn make_strong(exchange: Instruction<'_>) {
    if exchange.operand(0).is_some_and(is_fat_pointer) {
        exchange.make_strong();
    }
}
