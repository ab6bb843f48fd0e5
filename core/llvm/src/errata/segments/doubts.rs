//! Which faults a unit is rehearsed for.
//!
//! Few units invite one: clang marks its offsets `inbounds`, and little code tests for a segment.
//! But the optimiser drops `inbounds` and finds constants by itself, so its result is searched for
//! signs of a fault too.

use std::ops::BitOr;

use super::{
    constants, is_flat, is_in_segment, null_in_segment, number_in_segment, sources::Sources,
    split_offset, wrapped_offset,
};
use crate::api::{Instruction, Module, Value, opcode};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Doubts {
    /// A null that is tested or masked.
    pub(super) null: bool,
    /// A null that is compared for its order.
    pub(super) order: bool,
    /// A wrapped offset, or a number.
    pub(super) offset: bool,
}

impl Doubts {
    pub const NONE: Self = Self { null: false, order: false, offset: false };
}

impl BitOr for Doubts {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            null: self.null || other.null,
            order: self.order || other.order,
            offset: self.offset || other.offset,
        }
    }
}

/// Those that a module raises before the optimiser.
pub(super) fn invited(module: &Module) -> Doubts {
    let mut doubts = Doubts::NONE;
    for each in module.instructions() {
        doubts.null |= null_in_segment::tested(each).is_some();
        doubts.offset = doubts.offset
            || may_become_offset(each)
            || wrapped_offset::is_seen_unchecked(each)
            || each.operands().any(number_in_segment::is_number)
            || !wrapped_offset::stray_constants(module, each).is_empty();
    }
    doubts
}

/// Those that the optimiser's result raises.
pub fn signs(module: &Module) -> Doubts {
    let mut doubts = Doubts::NONE;
    let may_be_null = |pointer| is_in_segment(pointer) && Sources::of(pointer).has_null;
    for each in module.instructions() {
        doubts.order = doubts.order || (each.compares_order() && each.operands().any(may_be_null));
        doubts.offset = doubts.offset
            || split_offset::is_parted(module, each)
            || each.operands().flat_map(constants::parts).any(is_cut_number);
    }
    doubts
}

/// The optimiser makes an offset of a sum that is cast to a pointer.
fn may_become_offset(cast: Instruction<'_>) -> bool {
    let may_be_sum =
        |number: Value<'_>| !number.is_constant() && number.operation() != Some(opcode::AND);
    cast.opcode() == opcode::INT_TO_PTR && is_flat(*cast) && cast.operands().all(may_be_sum)
}

fn is_cut_number(constant: Value<'_>) -> bool {
    constant.operation() == Some(opcode::ADDRSPACECAST)
        && is_in_segment(constant)
        && constant.operands().any(number_in_segment::is_number)
}
