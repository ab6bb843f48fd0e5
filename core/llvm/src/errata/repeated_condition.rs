//! Without optimisation, `c & c` survives until lane masks are combined. Where divergent paths have
//! just joined, `(c & c) & exec` then becomes `exec & exec`, so the condition is always true.
//!
//! Of two conditions that the code generator may find to be one, the second is hidden.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "repeated-condition",
    engines: &[23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::AND], hide_second),
};

/// Below this, two instructions of one kind count as alike.
const MAX_DEPTH: u32 = 4;

fn hide_second<'m>(repair: &Repair<'m>, both: Instruction<'m>) {
    if both.ty().integer_bits() == Some(1)
        && !repair.is_optimised(both.function())
        && let (Some(left), Some(right)) = (both.operand(0), both.operand(1))
        && are_alike(left, right, MAX_DEPTH)
    {
        repair.hide_operand(both, 1, 1);
    }
}

fn are_alike<'m>(left: Value<'m>, right: Value<'m>, depth: u32) -> bool {
    match (left.as_instruction(), right.as_instruction()) {
        (Some(one), Some(other)) if one != other => {
            let mut operands = one.operands().zip(other.operands());
            one.opcode() == other.opcode()
                && !matches!(one.opcode(), opcode::PHI | opcode::ALLOCA)
                && (depth == 0 || operands.all(|(left, right)| are_alike(left, right, depth - 1)))
        }
        _ => left == right,
    }
}
