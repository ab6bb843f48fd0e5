//! When LLVM keeps an array in a vector's registers, it works out the index from the offset in bytes.
//! In `table[bits - 0x4b000000]` the constant has by then wrapped round at 2³² bytes, so the index
//! lacks its highest bits and is out of range. A round constant wraps to nothing, and leaves no trace.
//!
//! The low bits are right, and an index that is out of range gives poison, so a mask is always sound.
//! An array that is still on the stack has a vast constant hidden, and stays there.

use wavesmith_ir::view::AddressSpace;

use super::{Erratum, Remedy, Repair, Stage, bounds, every_gpu};
use crate::api::{Instruction, TypeShape, Value, opcode};

pub const IN_REGISTERS: Erratum = Erratum {
    name: "vast-index",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::EXTRACT_ELEMENT, opcode::INSERT_ELEMENT], mask_index),
};

pub const ON_STACK: Erratum =
    Erratum { remedy: Remedy::Instruction(&[opcode::GEP], hide_offset), ..IN_REGISTERS };

/// More than any array on the stack has, in elements or in bytes.
const VAST: u64 = 1 << 20;

fn mask_index<'m>(repair: &Repair<'m>, access: Instruction<'m>) {
    let last = access.operands().len() - 1;
    let (Some(vector), Some(index)) = (access.operand(0), access.operand(last)) else { return };
    if let TypeShape::Vector(_, length) = vector.ty().shape()
        && repair.settings.optimises()
        && !index.is_constant()
        && index.ty().integer_bits() >= Some(32)
        && bounds::most(index).is_none_or(|most| most >= VAST)
    {
        let (ty, mask) = (index.ty().print(), u64::from(length).next_power_of_two() - 1);
        let low = repair.insert(access, &[index], &format!("%low = and {ty} %a, {mask}"));
        access.set_operand(last, low);
    }
}

fn hide_offset<'m>(repair: &Repair<'m>, offset: Instruction<'m>) {
    let is_vast = |index: Value<'_>| index.as_signed().is_some_and(|it| it.unsigned_abs() >= VAST);
    if offset.ty().space() == Some(AddressSpace::PRIVATE) && repair.is_optimised(offset.function())
    {
        let vast = offset.operands().enumerate().skip(1).filter(|&(_, index)| is_vast(index));
        vast.for_each(|(position, _)| repair.hide_operand(offset, position, 32));
    }
}
