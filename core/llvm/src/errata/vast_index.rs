//! When LLVM keeps an array in a vector's registers, it works out the index from the offset in bytes.
//! In `table[bits - 0x4b000000]` the constant has by then wrapped round at 2³² bytes, so the index
//! lacks its highest bits and is out of range. A round constant wraps to nothing, and leaves no trace.
//!
//! The low bits are right, and an index that is out of range gives poison, so a mask is always sound.
//! In an array that is still on the stack, a doubtful index is worked out anew from the whole offset.
//!
//! The optimiser folds such an access as soon as it knows the index. So there the mask comes straight
//! after the pass that moves arrays. That pass itself learns what a load from another array gives, so
//! while it runs, such a load goes into an index through a `freeze`.

use wavesmith_ir::view::AddressSpace;

use super::{
    Erratum, Remedy, Repair, Stage, bounds, every_gpu, index_from_array::is_load_from_stack,
};
use crate::api::{Builder, Function, Instruction, Module, TypeShape, Value, opcode};

pub const IN_REGISTERS: Erratum = Erratum {
    name: "vast-index",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(ACCESSES, mask_index),
};

pub const ON_STACK: Erratum =
    Erratum { remedy: Remedy::Instruction(&[opcode::GEP], mend_offset), ..IN_REGISTERS };

const ACCESSES: &[i32] = &[opcode::EXTRACT_ELEMENT, opcode::INSERT_ELEMENT];
/// The optimiser's pass that has the fault.
pub const PASS: &str = "amdgpu-promote-alloca-to-vector";
/// Starts the name of each `freeze` that is there for [`PASS`] alone.
const HELD: &str = "wavesmith.held";

/// More than any array on the stack has, in elements or in bytes.
const VAST: u64 = 1 << 20;
/// A function's limit on the registers for one array.
const LIMIT: &str = "amdgpu-promote-alloca-to-vector-max-regs";
const DEFAULT_LIMIT: u64 = 32;

/// Before [`PASS`], for any `getelementptr`. Returns whether its function needs a [`release`].
pub fn hold<'m>(repair: &Repair<'m>, offset: Instruction<'m>) -> bool {
    /// Deeper than that pass folds.
    const MAX_DEPTH: usize = 4;
    let is_doubtful =
        offset.ty().space() == Some(AddressSpace::PRIVATE) && offset.operands().any(may_be_vast);
    if is_doubtful {
        freeze_loads(repair, offset, MAX_DEPTH);
    }
    is_doubtful
}

fn freeze_loads<'m>(repair: &Repair<'m>, user: Instruction<'m>, depth: usize) {
    let numbers = user.operands().enumerate().filter(|(_, it)| it.ty().integer_bits().is_some());
    for (position, made) in numbers.filter_map(|(at, it)| Some((at, it.as_instruction()?))) {
        match made.opcode() {
            opcode::LOAD if is_load_from_stack(*made) => {
                let ir = format!("%{HELD} = freeze {} %a", made.ty().print());
                user.set_operand(position, repair.insert(user, &[*made], &ir));
            }
            opcode::PHI | opcode::FREEZE | opcode::CALL => {}
            _ if depth > 0 => freeze_loads(repair, made, depth - 1),
            _ => {}
        }
    }
}

/// After [`PASS`]. `may_wrap` if an offset that was held lacked `inbounds`.
pub fn release<'m>(repair: &Repair<'m>, function: Function<'m>, may_wrap: bool) {
    let is_held = |each: &Instruction<'_>| {
        each.opcode() == opcode::FREEZE && each.name().starts_with(HELD.as_bytes())
    };
    for each in function.instructions().filter(is_held) {
        each.replace_uses_with(each.operand(0).expect("a freeze has an operand"));
        each.erase();
    }
    if may_wrap {
        let accesses = function.instructions().filter(|each| ACCESSES.contains(&each.opcode()));
        accesses.for_each(|access| mask_index(repair, access));
    }
}

/// Whether it is an array or the like on the stack, and small enough to be moved.
fn fits_registers<'m>(module: &'m Module, value: Value<'m>) -> bool {
    value.as_instruction().filter(|each| each.opcode() == opcode::ALLOCA).is_some_and(|slot| {
        let ty = slot.allocated_type();
        matches!(ty.shape(), TypeShape::Array(..) | TypeShape::Vector(..) | TypeShape::Struct(_))
            && (module.layout().stride(ty) <= DEFAULT_LIMIT * 4
                || slot.function().string_attribute(LIMIT).is_some())
    })
}

fn mask_index<'m>(repair: &Repair<'m>, access: Instruction<'m>) {
    let last = access.operands().len() - 1;
    let (Some(vector), Some(index)) = (access.operand(0), access.operand(last)) else { return };
    if let TypeShape::Vector(_, length) = vector.ty().shape()
        && repair.settings.optimises()
        && may_be_vast(index)
    {
        let (ty, mask) = (index.ty().print(), u64::from(length).next_power_of_two() - 1);
        let low = repair.insert(access, &[index], &format!("%low = and {ty} %a, {mask}"));
        access.set_operand(last, low);
    }
}

fn mend_offset<'m>(repair: &Repair<'m>, offset: Instruction<'m>) {
    if offset.ty().space() != Some(AddressSpace::PRIVATE) || !repair.is_optimised(offset.function())
    {
        return;
    }
    match Cell::at(repair.module, *offset) {
        Some(cell) if offset.lacks_inbounds() => index_by_bytes(repair, offset, &cell),
        Some(_) => {}
        // The code generator may yet find the array behind it.
        None => {
            let is_vast = |index: Value<'_>| index.as_signed().is_some_and(is_vast);
            let vast = offset.operands().enumerate().skip(1).filter(|&(_, index)| is_vast(index));
            vast.for_each(|(position, _)| repair.hide_operand(offset, position, 32));
        }
    }
}

/// An address in an array that may be moved to registers.
struct Cell<'m> {
    array: Value<'m>,
    bytes: i32,
    /// Each variable index, and the bytes that it counts in.
    scaled: Vec<(Value<'m>, i32)>,
}

impl<'m> Cell<'m> {
    fn at(module: &'m Module, address: Value<'m>) -> Option<Self> {
        // Code that cannot run may hold an address that is made from itself.
        const MAX_STEPS: usize = 64;
        let mut cell = Self { array: address, bytes: 0, scaled: Vec::new() };
        for _ in 0..MAX_STEPS {
            let step = cell.array;
            let Some(gep) = step.as_gep(module.layout()) else { break };
            for (position, stride) in gep.scaled {
                cell.scaled.push((step.operand(position as usize)?, stride as i32));
            }
            (cell.array, cell.bytes) =
                (step.operand(0)?, cell.bytes.wrapping_add(gep.offset as i32));
        }
        fits_registers(module, cell.array).then_some(cell)
    }
}

/// The address stays the same, but its index has wrapped round as the bytes do.
fn index_by_bytes<'m>(repair: &Repair<'m>, offset: Instruction<'m>, cell: &Cell<'m>) {
    // An array with two variable indices in one address stays on the stack.
    let &[(index, stride)] = &cell.scaled[..] else { return };
    let shift = (stride | cell.bytes).trailing_zeros();
    let is_new = offset.operands().any(|each| each == index) && (1..32).contains(&shift);
    if may_be_vast(index) && (is_new || is_vast(cell.bytes.into())) {
        let narrow = Builder::before(repair.module, offset).truncate(index, 32);
        let ir = format!(
            "%scaled = mul i32 %b, {stride}
             %bytes = add i32 %scaled, {}
             %steps = ashr exact i32 %bytes, {shift}
             %cell = getelementptr [{} x i8], ptr addrspace(5) %a, i32 %steps",
            cell.bytes,
            1u32 << shift
        );
        repair.replace(offset, repair.insert(offset, &[cell.array, narrow], &ir));
    }
}

fn is_vast(number: i64) -> bool {
    number.unsigned_abs() >= VAST
}

fn may_be_vast(index: Value<'_>) -> bool {
    !index.is_constant()
        && index.ty().integer_bits() >= Some(32)
        && bounds::most(index).is_none_or(|most| most >= VAST)
}
