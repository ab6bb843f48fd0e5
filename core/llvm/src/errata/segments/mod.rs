//! The faults of LLVM's inference that a flat pointer is in LDS or on the stack.
//!
//! The remedy for each is a *veil*: the pointer goes through empty assembly, where the inference
//! stops. That inference is part of the optimiser and of the code generator, so a veil is put on
//! before each. In between it is taken off, so our own analyses lose nothing.
//!
//! Before the code generator, a pointer's [sources] are plain to see. Before the optimiser, only a
//! [rehearsal] can tell what they will be, and there is one only if there are [doubts].

mod constants;
mod doubts;
pub mod null_in_segment;
pub mod number_in_segment;
mod rehearsal;
mod signs;
mod sources;
mod split_offset;
mod verdict;
pub mod wrapped_offset;

use wavesmith_ir::view::AddressSpace;

pub use self::{doubts::Doubts, rehearsal::veil_those_at_risk, split_offset::join_split_offsets};
use super::Repair;
use crate::api::{Instruction, Value, opcode};

/// An empty comment, by which the assembly is known again.
const VEIL: &str = ";";

fn veil<'m>(repair: &Repair<'m>, before: Instruction<'m>, pointer: Value<'m>) -> Value<'m> {
    let ir = format!(
        "%veiled = call ptr asm \"{VEIL}\", \"=v,0\"(ptr %a) nounwind willreturn memory(none)"
    );
    repair.for_each_element(before, pointer.ty(), &[pointer], |it| repair.insert(before, it, &ir))
}

fn veil_operand<'m>(repair: &Repair<'m>, user: Instruction<'m>, index: usize) {
    let pointer = user.operand(index).expect("it takes a pointer");
    user.set_operand(index, veil(repair, user, pointer));
}

fn unveil<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    let assembly = call.operands().next_back().and_then(Value::as_assembly);
    let is_veil = assembly.is_some_and(|it| it.text == VEIL && it.constraints == "=v,0");
    if let Some(pointer) = call.arguments().next().filter(|it| is_veil && it.ty() == call.ty()) {
        repair.replace(call, pointer);
    }
}

fn is_flat(value: Value<'_>) -> bool {
    value.ty().element_space() == Some(AddressSpace::FLAT)
}

fn is_in_segment(value: Value<'_>) -> bool {
    matches!(value.ty().element_space(), Some(AddressSpace::LDS | AddressSpace::PRIVATE))
}

/// LDS or the stack, if it is a cast from there to a flat pointer.
fn segment_cast(value: Value<'_>) -> Option<AddressSpace> {
    let is_cast = value.operation() == Some(opcode::ADDRSPACECAST) && is_flat(value);
    is_cast.then(|| value.operand(0).filter(|&from| is_in_segment(from))?.ty().element_space())?
}

fn users(value: Value<'_>) -> impl Iterator<Item = Instruction<'_>> {
    value.users().filter_map(Value::as_instruction)
}
