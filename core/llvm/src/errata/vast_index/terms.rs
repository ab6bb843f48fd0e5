//! Finds the indices into LDS or the stack that may have a vast constant among their terms, in IR that
//! still keeps everything in memory and in calls.
//!
//! The search goes backwards. It tells neither one call from another, nor one structure from another
//! of its type.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::view::AddressSpace;

use super::is_vast;
use crate::{
    api::{Instruction, Module, Type, TypeShape, Value, opcode},
    errata::flow,
};

/// Those that can make a vast number of a byte, or the other way round.
const FAR_SHIFTS: Range<u64> = 13..32;
/// Of pointers to pointers.
const MAX_DEPTH: u8 = 3;

/// Each is a `getelementptr` and the position of an operand.
pub fn doubtful_indices(module: &Module) -> Vec<(Instruction<'_>, usize)> {
    let (mut inputs, mut indices) = (Inputs::default(), Vec::new());
    for each in module.instructions() {
        inputs.note(each);
        let space = (each.opcode() == opcode::GEP).then(|| each.ty().element_space()).flatten();
        if space.is_some_and(|space| space == AddressSpace::FLAT || is_segment(space)) {
            let own = each.operands().enumerate().skip(1);
            indices.extend(own.map(|(position, index)| (each, position, index)));
        }
    }

    let terms = inputs.search(indices.iter().map(|&(.., index)| index));
    let far = inputs
        .search(terms.values().filter_map(amount))
        .leading_to(|term| term.as_unsigned().is_some_and(|it| FAR_SHIFTS.contains(&it)));
    let vast = terms.leading_to(|term| {
        // A `float` is reached where its bits are taken for an integer.
        term.as_signed().is_some_and(is_vast)
            || term.as_float().is_some_and(|number| number != 0.0)
            || amount(term).is_some_and(|amount| far.contains(&amount))
    });
    indices.retain(|(.., index)| vast.contains(index));

    let in_segment = inputs
        .search(indices.iter().map(|&(offset, ..)| *offset))
        .leading_to(|pointer| pointer.ty().element_space().is_some_and(is_segment));
    indices.retain(|&(offset, ..)| in_segment.contains(&*offset));
    indices.into_iter().map(|(offset, position, _)| (offset, position)).collect()
}

/// That of a shift to the left. A front end folds a constant's shift by a constant.
fn amount(shift: Value<'_>) -> Option<Value<'_>> {
    let amount = (shift.operation() == Some(opcode::SHL)).then(|| shift.operand(1))?;
    amount.filter(|amount| !amount.is_constant())
}

pub fn is_segment(space: AddressSpace) -> bool {
    matches!(space, AddressSpace::LDS | AddressSpace::PRIVATE)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder<'m> {
    Value(Value<'m>),
    /// A parameter, or a function for its result.
    Passed(Value<'m>),
    Variable(Value<'m>),
    Field(Type<'m>, Value<'m>),
    /// The constants that are stored through any other pointer. More would take in all of a
    /// program's data.
    Elsewhere,
}

/// What is found after so many loads from what a holder has.
type Node<'m> = (Holder<'m>, u8);

/// What is put into each holder.
#[derive(Default)]
struct Inputs<'m>(FxHashMap<Holder<'m>, Vec<Node<'m>>>);

impl<'m> Inputs<'m> {
    fn note(&mut self, instruction: Instruction<'m>) {
        let mut put = |holder, input: Value<'m>, loads| {
            if holder != Holder::Elsewhere || input.as_signed().is_some() {
                self.0.entry(holder).or_default().push((Holder::Value(input), loads));
            }
        };
        let operands = || instruction.operand(0).zip(instruction.operand(1)).into_iter();
        match instruction.opcode() {
            opcode::STORE => operands().for_each(|(value, to)| put(holder_at(to), value, 0)),
            opcode::RET => {
                let function = Holder::Passed(instruction.function().value());
                instruction.operands().for_each(|result| put(function, result, 0));
            }
            opcode::CALL => match instruction.callee().filter(|callee| !callee.is_declaration()) {
                Some(callee) => {
                    for (parameter, argument) in callee.parameters().zip(instruction.arguments()) {
                        put(Holder::Passed(parameter), argument, 0);
                    }
                }
                None if instruction.copies() => {
                    operands().for_each(|(to, from)| put(holder_at(to), from, 1));
                }
                None => {}
            },
            _ => {}
        }
    }

    fn search(&self, start: impl Iterator<Item = Value<'m>>) -> Graph<'m> {
        let mut takers: FxHashMap<_, _> =
            start.map(|value| ((Holder::Value(value), 0), Vec::new())).collect();
        let mut pending = Vec::from_iter(takers.keys().copied());
        while let Some(node) = pending.pop() {
            for input in self.of(node).into_iter().filter(|&(_, loads)| loads <= MAX_DEPTH) {
                let is_new = || {
                    pending.push(input);
                    Vec::new()
                };
                takers.entry(input).or_insert_with(is_new).push(node);
            }
        }
        Graph { takers }
    }

    fn of(&self, (holder, loads): Node<'m>) -> Vec<Node<'m>> {
        let Holder::Value(value) = holder else {
            let inputs = self.0.get(&holder).into_iter().flatten();
            return inputs.map(|&(input, more)| (input, loads + more)).collect();
        };
        let mut found =
            Vec::from_iter(parts(value).into_iter().map(|it| (Holder::Value(it), loads)));
        match value.operation() {
            Some(opcode::LOAD) => {
                found.extend(value.operand(0).map(|it| (Holder::Value(it), loads + 1)))
            }
            Some(opcode::CALL) => {
                found.extend(value.operands().next_back().map(|it| (Holder::Passed(it), loads)));
            }
            None if !value.is_constant() => found.push((Holder::Passed(value), loads)),
            _ => {}
        }
        if let Some(loads) = loads.checked_sub(1) {
            let initial = value.as_variable().and_then(|variable| variable.initializer());
            let holders = [
                own_holder(value),
                initial.map(Holder::Value),
                is_lent(value).then_some(Holder::Elsewhere),
            ];
            found.extend(holders.into_iter().flatten().map(|holder| (holder, loads)));
        }
        found
    }
}

/// What a search has come to, each with the nodes that it goes into.
struct Graph<'m> {
    takers: FxHashMap<Node<'m>, Vec<Node<'m>>>,
}

impl<'m> Graph<'m> {
    fn values(&self) -> impl Iterator<Item = Value<'m>> {
        self.takers.keys().copied().filter_map(plain)
    }

    /// The values that are sought, or have one that is among their terms.
    fn leading_to(&self, is_sought: impl Fn(Value<'m>) -> bool) -> FxHashSet<Value<'m>> {
        let sought = self.values().filter(|&value| is_sought(value));
        let mut pending = Vec::from_iter(sought.map(|value| (Holder::Value(value), 0)));
        let mut found = FxHashSet::default();
        while let Some(node) = pending.pop() {
            if found.insert(node) {
                pending.extend(&self.takers[&node]);
            }
        }
        found.into_iter().filter_map(plain).collect()
    }
}

fn plain(node: Node<'_>) -> Option<Value<'_>> {
    if let (Holder::Value(value), 0) = node { Some(value) } else { None }
}

/// The operands of which a vast one can leave it vast, or the base of a pointer.
fn parts(term: Value<'_>) -> Vec<Value<'_>> {
    let constant = || term.operand(1).and_then(Value::as_unsigned);
    let variables = || term.operands().filter(|each| !each.is_constant()).collect();
    match term.operation() {
        Some(opcode::ADD | opcode::SUB | opcode::OR | opcode::INSERT_VALUE) => {
            term.operands().collect()
        }
        // Adding 2²³ to a `float` is how an index gets into its bits.
        Some(opcode::FADD | opcode::FSUB) => term.operands().collect(),
        Some(opcode::INSERT_ELEMENT | opcode::SHUFFLE_VECTOR) => term.operands().take(2).collect(),
        Some(opcode::MUL | opcode::XOR) => variables(),
        Some(opcode::AND) if constant().is_some_and(|mask| mask >= super::VAST) => variables(),
        Some(opcode::LSHR | opcode::ASHR) if constant().is_some_and(|it| it < FAR_SHIFTS.start) => {
            variables()
        }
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
            | opcode::GEP,
        ) => term.operands().take(1).collect(),
        Some(_) => flow::options(term),
        None if is_compound(term.ty()) && !term.is_zero() && !term.is_undef() => {
            term.constant_elements()
        }
        None => Vec::new(),
    }
}

pub fn is_compound(ty: Type<'_>) -> bool {
    matches!(ty.shape(), TypeShape::Array(..) | TypeShape::Vector(..) | TypeShape::Struct(_))
}

fn holder_at(address: Value<'_>) -> Holder<'_> {
    // Code that cannot run may hold an address that is made from itself.
    const MAX_STEPS: usize = 16;
    let is_step =
        |it: &Value<'_>| matches!(it.operation(), Some(opcode::GEP | opcode::ADDRSPACECAST));
    let way =
        std::iter::successors(Some(address), |each| is_step(each).then(|| each.operand(0))?);
    way.take(MAX_STEPS).find_map(own_holder).unwrap_or(Holder::Elsewhere)
}

fn own_holder(address: Value<'_>) -> Option<Holder<'_>> {
    match address.gep_source() {
        Some((source, _)) if matches!(source.shape(), TypeShape::Struct(_)) => {
            Some(Holder::Field(source, address.operand(2)?))
        }
        _ => (address.operation() == Some(opcode::ALLOCA) || address.as_variable().is_some())
            .then_some(Holder::Variable(address)),
    }
}

/// Whether it is an integer's variable that may be written through a pointer that is kept elsewhere.
fn is_lent(variable: Value<'_>) -> bool {
    const MAX_USES: usize = 256;
    let slot = variable.as_instruction().filter(|each| each.opcode() == opcode::ALLOCA);
    let takes_address = |user: Instruction<'_>| match user.opcode() {
        opcode::STORE => user.operand(0).is_some_and(|value| value.ty().space().is_some()),
        opcode::LOAD => false,
        _ => user.intrinsic().is_none(),
    };
    slot.is_some_and(|slot| slot.allocated_type().integer_bits().is_some())
        && flow::accesses(variable, MAX_USES)
            .is_none_or(|users| users.into_iter().any(takes_address))
}
