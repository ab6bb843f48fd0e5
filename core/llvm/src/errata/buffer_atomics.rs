//! An atomic load or store through a buffer's fat pointer loses its scope, and goes to the nearest
//! cache like any other. A loop that waits for a flag may then never see it.
//!
//! The access is made volatile, which sends it past those caches.

use wavesmith_ir::view::AddressSpace;

use super::{Erratum, Remedy, Stage, every_gpu};
use crate::api::{Instruction, Module, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "buffer-atomics",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::LOAD, opcode::STORE], |repair, access| {
        bypass_caches(repair.module, access)
    }),
};

pub fn bypass_caches<'m>(module: &'m Module, access: Instruction<'m>) {
    if access.operands().next_back().is_some_and(is_fat_pointer) && access.access(module).atomic {
        access.make_volatile();
    }
}

pub fn is_fat_pointer(value: Value<'_>) -> bool {
    value.ty().space() == Some(AddressSpace::BUFFER_FAT_POINTER)
}
