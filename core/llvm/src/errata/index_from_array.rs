//! The pass that moves arrays to registers notes each index first. If that is a load from another
//! array that it moves, it goes on to use the load after deleting it. A `freeze` outlives the load.
//!
//! In the optimiser, [`super::vast_index::hold`] does the same.

use wavesmith_ir::view::AddressSpace;

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "index-from-array",
    engines: &[22],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::GEP], freeze_indices),
};

fn freeze_indices<'m>(repair: &Repair<'m>, offset: Instruction<'m>) {
    if is_on_stack(*offset) && repair.is_optimised(offset.function()) {
        let indices = offset.operands().enumerate().skip(1);
        for (position, load) in indices.filter(|&(_, it)| is_load_from_stack(it)) {
            let ir = format!("%index = freeze {} %a", load.ty().print());
            offset.set_operand(position, repair.insert(offset, &[load], &ir));
        }
    }
}

pub fn is_load_from_stack(value: Value<'_>) -> bool {
    value.operation() == Some(opcode::LOAD) && value.operand(0).is_some_and(is_on_stack)
}

fn is_on_stack(address: Value<'_>) -> bool {
    address.ty().space() == Some(AddressSpace::PRIVATE)
}
