//! Which faults a unit is rehearsed for.
//!
//! Few units invite one: clang marks its offsets `inbounds`, and little code tests for a segment.

use std::ops::BitOr;

use super::{is_flat, null_in_segment, number_in_segment, signs, wrapped_offset};
use crate::api::{Instruction, Module, Value, opcode};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Doubts {
    pub(super) null: bool,
    pub(super) number: bool,
    pub(super) offset: bool,
    /// The optimiser's result has [`signs::suspects`].
    pub(super) suspects: bool,
}

impl Doubts {
    /// Those that a module raises before the optimiser.
    pub(super) fn invited_by(module: &Module) -> Self {
        let mut doubts = Self::default();
        for each in module.instructions() {
            doubts.null |= null_in_segment::tested(each).is_some();
            doubts.number |= each.operands().any(number_in_segment::is_number);
            doubts.offset = doubts.offset
                || may_become_offset(each)
                || wrapped_offset::is_seen_unchecked(each)
                || !wrapped_offset::stray_constants(module, each).is_empty();
        }
        doubts
    }

    /// Those that the optimiser's result raises.
    pub fn shown_by(module: &Module) -> Self {
        let suspects = !signs::suspects(module).is_empty();
        Self { number: signs::has_cut_number(module), suspects, ..Self::default() }
    }

    pub fn any(self) -> bool {
        self != Self::default()
    }
}

impl BitOr for Doubts {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            null: self.null || other.null,
            number: self.number || other.number,
            offset: self.offset || other.offset,
            suspects: self.suspects || other.suspects,
        }
    }
}

/// The optimiser makes an offset of a sum that is cast to a pointer.
fn may_become_offset(cast: Instruction<'_>) -> bool {
    let may_be_sum =
        |number: Value<'_>| !number.is_constant() && number.operation() != Some(opcode::AND);
    cast.opcode() == opcode::INT_TO_PTR && is_flat(*cast) && cast.operands().all(may_be_sum)
}
