//! Follows each element of a phi's input to where it was made, as the code generator will.

use crate::api::{Instruction, TypeShape, Value, opcode};

/// Of moves between an element and where it was made.
const MAX_MOVES: usize = 256;

/// Whether no element can turn out to be undefined. `may_merge` picks the phis whose inputs may
/// become those of the next phi.
pub fn has_every_element<'m>(
    value: Value<'m>,
    may_merge: &impl Fn(Instruction<'m>) -> bool,
) -> bool {
    (0..length(value)).all(|index| has_element(value, index, may_merge) == Some(true))
}

fn has_element<'m>(
    mut value: Value<'m>,
    mut index: u32,
    may_merge: &impl Fn(Instruction<'m>) -> bool,
) -> Option<bool> {
    for _ in 0..MAX_MOVES {
        if value.is_constant() {
            return Some(!value.constant_elements().get(index as usize)?.is_undef());
        }
        let Some(made) = value.as_instruction() else { return Some(true) };
        let position = |operand| u32::try_from(made.operand(operand)?.as_unsigned()?).ok();
        let first = made.operand(0);
        (value, index) = match made.opcode() {
            opcode::INSERT_ELEMENT if position(2)? == index => (made.operand(1)?, 0),
            opcode::INSERT_ELEMENT => (first?, index),
            opcode::EXTRACT_ELEMENT => (first?, position(1)?),
            opcode::SHUFFLE_VECTOR => {
                let chosen = made.shuffled_element(index)?;
                match chosen.checked_sub(length(first?)) {
                    Some(of_second) => (made.operand(1)?, of_second),
                    None => (first?, chosen),
                }
            }
            opcode::BITCAST | opcode::EXTRACT_VALUE => return None,
            opcode::PHI => return Some(!may_merge(made)),
            _ => return Some(true),
        };
    }
    None
}

fn length(value: Value<'_>) -> u32 {
    if let TypeShape::Vector(_, length) = value.ty().shape() { length } else { 1 }
}
