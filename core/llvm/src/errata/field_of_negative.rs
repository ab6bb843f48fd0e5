//! An unsigned bit field that starts at bit 0 is not cut out of a number that is known to fit it as a
//! signed one, so a negative number keeps its upper bits. The optimiser turns such a call into a mask,
//! so this shows only where it does not run.
//!
//! The number is hidden.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "field-of-negative",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], hide_number),
};

fn hide_number<'m>(repair: &Repair<'m>, call: Instruction<'m>) {
    // The hardware reads five bits of the offset.
    if call.intrinsic() == Some("llvm.amdgcn.ubfe")
        && call.operand(1).and_then(Value::as_unsigned).is_some_and(|offset| offset % 32 == 0)
    {
        repair.hide_operand(call, 0, 32);
    }
}
