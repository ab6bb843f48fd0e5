//! The terms of a unit's indices, in IR that may still keep everything in memory and in calls.
//!
//! The search goes backwards, and takes a pointer for what it points to. It tells neither one call
//! from another, nor one structure from another of its type.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    api::{Instruction, Module, Type, TypeShape, Value, opcode},
    errata::flow,
};

/// Only an index from here on can wrap round, in an array that fits in registers.
const WRAPS: u32 = 1 << 24;
/// Those that make so much of a byte.
const FAR_SHIFTS: Range<u64> = 17..32;

/// Whether a vast constant may be added into an index.
pub fn any_vast(module: &Module) -> bool {
    let (mut inputs, mut indices) = (Inputs::default(), Vec::new());
    for each in module.instructions() {
        inputs.note(each);
        if each.opcode() == opcode::GEP {
            indices.extend(each.operands().skip(1));
        }
    }
    let terms = inputs.terms(indices);
    let shifts = terms.iter().filter(|term| term.operation() == Some(opcode::SHL));
    // A front end folds a constant's shift by a constant.
    let amounts = shifts.filter_map(|shift| shift.operand(1)).filter(|it| !it.is_constant());
    let is_far = |term: Value<'_>| term.as_unsigned().is_some_and(|it| FAR_SHIFTS.contains(&it));
    terms.iter().copied().any(is_vast) || inputs.terms(amounts.collect()).into_iter().any(is_far)
}

/// A `float` is reached only where its bits are taken for an integer, and those are vast.
fn is_vast(term: Value<'_>) -> bool {
    term.as_signed().is_some_and(|number| (number as i32).unsigned_abs() >= WRAPS)
        || term.as_float().is_some_and(|number| number != 0.0)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'m> {
    /// A variable, a parameter, or a function for its result.
    Named(Value<'m>),
    Field(Type<'m>, Value<'m>),
    /// All integers that are stored through any other pointer.
    BehindPointer,
}

/// What is put into each place.
#[derive(Default)]
struct Inputs<'m>(FxHashMap<Place<'m>, Vec<Value<'m>>>);

impl<'m> Inputs<'m> {
    fn note(&mut self, instruction: Instruction<'m>) {
        let mut put = |place, input: Value<'m>| {
            if place != Place::BehindPointer || input.ty().integer_bits().is_some() {
                self.0.entry(place).or_default().push(input);
            }
        };
        let operands = || instruction.operand(0).zip(instruction.operand(1));
        match instruction.opcode() {
            opcode::STORE => operands().into_iter().for_each(|(value, to)| put(place(to), value)),
            opcode::RET => {
                let function = Place::Named(instruction.function().value());
                instruction.operands().for_each(|result| put(function, result));
            }
            opcode::CALL if instruction.copies() => {
                operands().into_iter().for_each(|(to, from)| put(place(to), from));
            }
            opcode::CALL => {
                let callee = instruction.callee().filter(|callee| !callee.is_declaration());
                let parameters = callee.into_iter().flat_map(|callee| callee.parameters());
                let passed = parameters.zip(instruction.arguments());
                passed.for_each(|(parameter, argument)| put(Place::Named(parameter), argument));
            }
            _ => {}
        }
    }

    /// These numbers, and all that goes into them whole.
    fn terms(&self, mut pending: Vec<Value<'m>>) -> FxHashSet<Value<'m>> {
        let (mut terms, mut read) = (FxHashSet::default(), FxHashSet::default());
        while let Some(term) = pending.pop() {
            if !terms.insert(term) {
                continue;
            }
            let places = [field(term).unwrap_or(Place::Named(term))].into_iter();
            for place in places.chain(is_lent(term).then_some(Place::BehindPointer)) {
                pending.extend(
                    self.0.get(&place).filter(|_| read.insert(place)).into_iter().flatten(),
                );
            }
            pending.extend(parts(term));
        }
        terms
    }
}

fn parts(term: Value<'_>) -> Vec<Value<'_>> {
    match term.operation() {
        Some(opcode::ADD | opcode::SUB | opcode::OR | opcode::INSERT_VALUE) => {
            term.operands().collect()
        }
        Some(opcode::INSERT_ELEMENT | opcode::SHUFFLE_VECTOR) => term.operands().take(2).collect(),
        Some(opcode::MUL) => term.operands().filter(|factor| !factor.is_constant()).collect(),
        Some(
            opcode::SHL
            | opcode::TRUNC
            | opcode::ZEXT
            | opcode::SEXT
            | opcode::BITCAST
            | opcode::ADDRSPACECAST
            | opcode::FREEZE
            | opcode::EXTRACT_ELEMENT
            | opcode::EXTRACT_VALUE
            | opcode::LOAD
            | opcode::GEP,
        ) => term.operands().take(1).collect(),
        Some(opcode::CALL) => term.operands().rev().take(1).collect(),
        Some(_) => flow::options(term),
        None if term.is_zero() || term.is_undef() => Vec::new(),
        None => match term.as_variable() {
            Some(variable) => Vec::from_iter(variable.initializer()),
            None => term.constant_elements(),
        },
    }
}

fn place(address: Value<'_>) -> Place<'_> {
    // Code that cannot run may hold an address that is made from itself.
    const MAX_STEPS: usize = 16;
    let is_step =
        |it: &Value<'_>| matches!(it.operation(), Some(opcode::GEP | opcode::ADDRSPACECAST));
    let is_variable =
        |it: Value<'_>| it.operation() == Some(opcode::ALLOCA) || it.as_variable().is_some();
    std::iter::successors(Some(address), |each| is_step(each).then(|| each.operand(0))?)
        .take(MAX_STEPS)
        .find_map(|each| field(each).or_else(|| is_variable(each).then_some(Place::Named(each))))
        .unwrap_or(Place::BehindPointer)
}

fn field(address: Value<'_>) -> Option<Place<'_>> {
    let (source, _) =
        address.gep_source().filter(|it| matches!(it.0.shape(), TypeShape::Struct(_)))?;
    Some(Place::Field(source, address.operand(2)?))
}

/// Whether a variable of integers may be written through a pointer that is kept elsewhere.
fn is_lent(variable: Value<'_>) -> bool {
    const MAX_USES: usize = 256;
    let slot = variable.as_instruction().filter(|each| each.opcode() == opcode::ALLOCA);
    let Some(mut ty) = slot.map(Instruction::allocated_type) else { return false };
    while let TypeShape::Array(element, _) = ty.shape() {
        ty = element;
    }
    let takes_address = |user: Instruction<'_>| match user.opcode() {
        opcode::STORE => user.operand(0).is_some_and(|value| value.ty().space().is_some()),
        opcode::LOAD => false,
        _ => user.intrinsic().is_none(),
    };
    ty.integer_bits().is_some()
        && flow::accesses(variable, MAX_USES)
            .is_none_or(|users| users.into_iter().any(takes_address))
}
