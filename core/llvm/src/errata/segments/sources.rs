//! Traces a flat pointer back through choices, offsets, calls and stack slots.

use rustc_hash::FxHashSet;
use wavesmith_ir::view::AddressSpace;

use super::{Repair, behind_veil};
use crate::{
    api::{Function, Instruction, Value, opcode},
    errata::flow,
};

/// A pointer with more sources than this is taken to have every kind among them.
const MAX_SOURCES: usize = 256;

/// How far LLVM may still see, by inlining and by keeping stack slots in registers.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Module,
    Function,
}

#[derive(Default)]
pub struct Sources<'m> {
    pub has_null: bool,
    /// LDS or the stack.
    pub has_segment: bool,
    /// Whether the optimiser may find more of them.
    pub is_open: bool,
    /// The addresses from which it is loaded.
    pub homes: Vec<Value<'m>>,
}

impl<'m> Sources<'m> {
    pub fn of(
        repair: &Repair<'m>,
        pointer: Value<'m>,
        function: Function<'m>,
        reach: Reach,
    ) -> Self {
        let mut found = Self::default();
        let (mut seen, mut pending) = (FxHashSet::default(), vec![(pointer, function)]);
        while let Some((value, function)) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            if seen.len() > MAX_SOURCES {
                return Self { has_null: true, has_segment: true, is_open: true, ..found };
            }
            match value.ty().element_space() {
                Some(AddressSpace::FLAT) if value.is_zero() => found.has_null = true,
                Some(AddressSpace::FLAT) => found.has_segment |= is_assumed_in_segment(value),
                Some(AddressSpace::LDS | AddressSpace::PRIVATE) => found.has_segment = true,
                _ => continue,
            }
            pending.extend(found.step(repair, value, function, reach));
        }
        found
    }

    /// The values that a pointer is made from, each with its function.
    fn step(
        &mut self,
        repair: &Repair<'m>,
        value: Value<'m>,
        function: Function<'m>,
        reach: Reach,
    ) -> Vec<(Value<'m>, Function<'m>)> {
        let operand = |user: Instruction<'m>, index| Some((user.operand(index)?, user.function()));
        let own = || value.operands().map(|each| (each, function)).collect();
        let Some(instruction) = value.as_instruction() else {
            return match function.parameters().position(|each| each == value) {
                Some(index) if reach == Reach::Module && !function.is_kernel() => {
                    (repair.heed)(*function);
                    let calls = users(function.value()).filter(|it| it.callee() == Some(function));
                    let passed: Vec<_> = calls.filter_map(|call| operand(call, index)).collect();
                    self.is_open |= passed.len() < function.value().users().count();
                    passed
                }
                None if value.expression_opcode().is_some() || value.is_aggregate() => own(),
                _ => Vec::new(),
            };
        };
        if let Some((pointer, _)) = behind_veil(instruction) {
            // A veil hides nothing here, or the order of the remedies would matter.
            return vec![(pointer, function)];
        }
        match instruction.opcode() {
            opcode::LOAD => {
                let home = instruction.operand(0).expect("a load has an address");
                self.homes.push(home);
                if reach == Reach::Function || home.as_instruction().is_none() {
                    self.is_open = true;
                    return Vec::new();
                }
                self.is_open |= !is_plain_slot(home);
                let stores = users(home).filter(|&user| stores_to(user, home));
                stores.filter_map(|store| operand(store, 0)).collect()
            }
            opcode::CALL if instruction.intrinsic().is_some() => {
                operand(instruction, 0).into_iter().collect()
            }
            opcode::CALL if reach == Reach::Module && instruction.callee().is_some() => {
                let blocks = instruction.callee().into_iter().flat_map(Function::blocks);
                let returns =
                    blocks.map(|it| it.terminator()).filter(|it| it.opcode() == opcode::RET);
                returns.filter_map(|end| operand(end, 0)).collect()
            }
            opcode::PHI | opcode::SELECT | opcode::GEP | opcode::ADDRSPACECAST | opcode::ALLOCA => {
                own()
            }
            opcode::INT_TO_PTR => {
                self.is_open = true;
                let number = instruction.operand(0).and_then(Value::as_instruction);
                let cast = number.filter(|it| it.opcode() == opcode::PTR_TO_INT);
                cast.and_then(|cast| operand(cast, 0)).into_iter().collect()
            }
            _ if flow::is_move(instruction) => own(),
            _ => {
                self.is_open = true;
                Vec::new()
            }
        }
    }
}

pub fn users(value: Value<'_>) -> impl Iterator<Item = Instruction<'_>> {
    value.users().filter_map(Value::as_instruction)
}

pub fn tests_segment(call: Instruction<'_>) -> bool {
    matches!(call.intrinsic(), Some("llvm.amdgcn.is.shared" | "llvm.amdgcn.is.private"))
}

fn is_assumed_in_segment(pointer: Value<'_>) -> bool {
    let mut heeders = users(pointer).filter(|&it| tests_segment(it)).flat_map(|it| users(*it));
    !pointer.is_constant() && heeders.any(|each| each.intrinsic() == Some("llvm.assume"))
}

fn stores_to<'m>(user: Instruction<'m>, address: Value<'m>) -> bool {
    user.opcode() == opcode::STORE && user.operand(1) == Some(address)
}

/// Whether it is an `alloca`, or the one cast of one, that only gets whole pointers stored to it.
fn is_plain_slot(slot: Value<'_>) -> bool {
    let opcode_of = |value: Value<'_>| value.as_instruction().map(Instruction::opcode);
    let cast_of = slot.operand(0).filter(|_| opcode_of(slot) == Some(opcode::ADDRSPACECAST));
    let is_plain = |user: Instruction<'_>| match user.opcode() {
        opcode::LOAD => true,
        opcode::STORE => {
            stores_to(user, slot)
                && user.operand(0).is_some_and(|it| it != slot && it.ty().space().is_some())
        }
        _ => *user == slot || user.intrinsic().is_some_and(|it| it.starts_with("llvm.lifetime.")),
    };
    opcode_of(cast_of.unwrap_or(slot)) == Some(opcode::ALLOCA)
        && cast_of.into_iter().chain([slot]).flat_map(users).all(is_plain)
}
