//! The faults of LLVM's inference that a flat pointer is in LDS or on the stack.
//!
//! The remedy for each is a *veil*: the pointer goes through empty assembly, where the inference
//! stops. That inference is part of the optimiser and of the code generator, so a veil is put on
//! before each. In between it is taken off, so our own analyses lose nothing.
//!
//! Before the optimiser, a pointer's [sources] may be hidden in memory. A [rehearsal] finds them.

pub mod null_in_segment;
pub mod rehearsal;
mod sources;
pub mod wrapped_offset;

use super::Repair;
use crate::api::{Instruction, Value};

/// An empty comment, by which the assembly is known again.
const VEIL: &str = ";";

/// The label is empty, but in a rehearsal.
fn veil<'m>(
    repair: &Repair<'m>,
    before: Instruction<'m>,
    pointer: Value<'m>,
    label: &str,
) -> Value<'m> {
    let ir = format!(
        "%veiled = call ptr asm \"{VEIL}{label}\", \"=v,0\"(ptr %a) nounwind willreturn memory(none)"
    );
    repair.for_each_element(before, pointer.ty(), &[pointer], |it| repair.insert(before, it, &ir))
}

fn veil_first_operand<'m>(repair: &Repair<'m>, user: Instruction<'m>, label: &str) {
    let pointer = user.operand(0).expect("it takes a pointer");
    user.set_operand(0, veil(repair, user, pointer, label));
}

fn unveil<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    if let Some((pointer, None)) = behind_veil(call) {
        repair.replace(call, pointer);
    }
}

/// The pointer, and the veil's label.
fn behind_veil(call: Instruction<'_>) -> Option<(Value<'_>, Option<usize>)> {
    let assembly = call.operands().next_back()?.as_assembly()?;
    let label = match assembly.text.strip_prefix(VEIL)? {
        "" => None,
        label => Some(label.parse().ok()?),
    };
    let is_veil = |it: &Value<'_>| assembly.constraints == "=v,0" && it.ty() == call.ty();
    Some((call.arguments().next().filter(is_veil)?, label))
}
