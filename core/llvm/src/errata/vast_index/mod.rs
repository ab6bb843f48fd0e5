//! When LLVM keeps an array in a vector's registers, it works out the index from the offset in bytes.
//! In `table[bits - 0x4b000000]` the constant has by then wrapped round at 2³² bytes, so the index
//! lacks its highest bits and is out of range. A round constant wraps to nothing, and leaves no trace.
//!
//! The low bits are right, and an index that is out of range gives poison, so a mask is always sound.
//! In an array that is still on the stack, a doubtful index is worked out anew from the whole offset.
//!
//! Its alias analysis errs at such an index too, if that is shifted: it takes the shift of each term
//! not to overflow, and then finds the access to be outside its array.
//!
//! What the optimiser folds for either reason is gone. So before it runs, an index is hidden if it
//! may have a vast constant among its [terms]. Until calls are inlined, that takes in harmless
//! indices too, which need to fold. So the search is repeated on the result, and the optimiser runs
//! again.

mod terms;

use wavesmith_ir::view::AddressSpace;

use super::{Erratum, Remedy, Repair, Stage, Surroundings, bounds, every_gpu};
use crate::api::{Builder, Instruction, Module, TypeShape, Value, opcode};

pub const IN_REGISTERS: Erratum = Erratum {
    name: "vast-index",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::EXTRACT_ELEMENT, opcode::INSERT_ELEMENT], mask_index),
};

pub const ON_STACK: Erratum =
    Erratum { remedy: Remedy::Instruction(&[opcode::GEP], mend_offset), ..IN_REGISTERS };

pub const SHIFTED: Erratum = Erratum {
    name: "shifted-index",
    remedy: Remedy::Instruction(&[opcode::GEP], hide_shifted_index),
    ..IN_REGISTERS
};

/// More than any array in LDS or on the stack has, in elements or in bytes.
const VAST: u64 = 1 << 20;
/// A function's limit on the registers for one array.
const LIMIT: &str = "amdgpu-promote-alloca-to-vector-max-regs";
const DEFAULT_LIMIT: u64 = 32;

/// A comment, by which the assembly that hides an index from the optimiser is known again.
const MARK: &str = "; index";

/// Before the optimiser. Returns whether there was any such index.
pub fn hide_doubtful(module: &Module, around: Surroundings<'_>) -> Result<bool, String> {
    let (repair, doubtful) = (Repair::new(module, around), terms::doubtful_indices(module));
    for &(offset, position) in &doubtful {
        around.be_alone()?;
        let index = offset.operand(position).expect("it was found there");
        offset.set_operand(position, repair.hide_behind(MARK, offset, index, 32));
    }
    Ok(!doubtful.is_empty())
}

/// The inverse of [`hide_doubtful`].
pub fn reveal(module: &mut Module, around: Surroundings<'_>) -> Result<(), String> {
    let is_ours = |call: &Instruction<'_>| {
        let assembly = call.operands().next_back().and_then(Value::as_assembly);
        assembly.is_some_and(|it| it.text == MARK && it.constraints == "=s,0" && !it.side_effects)
    };
    for call in module.instructions().filter(is_ours).collect::<Vec<_>>() {
        if let Some(zero) = call.arguments().next().filter(|zero| zero.ty() == call.ty()) {
            call.replace_uses_with(zero);
            call.erase();
        }
    }
    around.machine.run_passes(module, "function(instsimplify)")
}

fn hide_shifted_index<'m>(repair: &Repair<'m>, offset: Instruction<'m>) {
    if offset.ty().space().is_some_and(terms::is_segment) && repair.is_optimised(offset.function())
    {
        let shifted = offset.operands().enumerate().skip(1).filter(|&(_, it)| shifts_vast_term(it));
        shifted.for_each(|(position, _)| repair.hide_operand(offset, position, 32));
    }
}

/// It follows the steps that alias analysis takes apart: casts, and arithmetic with a constant.
fn shifts_vast_term(mut index: Value<'_>) -> bool {
    const MAX_STEPS: usize = 8;
    let mut scale = None;
    for _ in 0..MAX_STEPS {
        let Some(step) = index.as_instruction() else { break };
        match (step.opcode(), step.operand(1).and_then(Value::as_signed)) {
            (opcode::SEXT | opcode::ZEXT | opcode::TRUNC, _) | (opcode::MUL, Some(_)) => {}
            (opcode::SHL, Some(amount @ 0..32)) => {
                scale = Some(scale.unwrap_or(1i64).saturating_mul(1 << amount));
            }
            (opcode::ADD | opcode::SUB | opcode::OR, Some(term)) => {
                if scale.is_some_and(|scale| is_vast(term.saturating_mul(scale))) {
                    return true;
                }
            }
            _ => break,
        }
        index = step.operand(0).expect("each of those has an operand");
    }
    false
}

/// Whether it is an array or the like on the stack, and small enough to be moved.
fn fits_registers<'m>(module: &'m Module, value: Value<'m>) -> bool {
    value.as_instruction().filter(|each| each.opcode() == opcode::ALLOCA).is_some_and(|slot| {
        let ty = slot.allocated_type();
        terms::is_compound(ty)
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
