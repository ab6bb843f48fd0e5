//! What a fault of the inference leaves in the optimiser's result.
//!
//! The optimiser drops `inbounds` and finds constants by itself, so a unit may have a fault that
//! nothing in it invited.

use super::{
    constants, is_in_segment, number_in_segment::is_number, sources::Sources, split_offset,
};
use crate::api::{Module, Value, opcode};

/// The sources of the pointers that may have gone wrong: the first part of an offset, or a null that
/// is compared for its order.
pub fn suspects(module: &Module) -> Vec<Sources<'_>> {
    let mut found = Vec::new();
    for each in module.instructions() {
        if split_offset::is_parted(module, *each) {
            found.push(Sources::of(*each));
        } else if each.compares_order() {
            let compared = each.operands().filter(|&it| is_in_segment(it)).map(Sources::of);
            found.extend(compared.filter(|sources| sources.has_null));
        }
    }
    found
}

pub fn has_cut_number(module: &Module) -> bool {
    let is_cut = |constant: Value<'_>| {
        constant.operation() == Some(opcode::ADDRSPACECAST)
            && is_in_segment(constant)
            && constant.operands().any(is_number)
    };
    module.instructions().flat_map(|each| each.operands()).flat_map(constants::parts).any(is_cut)
}
