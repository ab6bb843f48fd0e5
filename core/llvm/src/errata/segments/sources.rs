//! Traces a flat pointer back through choices, offsets and stack slots, within its function.

use rustc_hash::FxHashSet;
use wavesmith_ir::view::AddressSpace;

use super::{is_flat, is_in_segment, number_in_segment::is_number, segment_cast, users};
use crate::{
    api::{Instruction, Value, opcode},
    errata::flow,
};

/// A pointer with more sources than this is taken to have every kind among them.
const MAX_SOURCES: usize = 256;

#[derive(Default)]
pub struct Sources<'m> {
    /// Or another constant number.
    pub has_null: bool,
    pub has_lds: bool,
    pub has_stack: bool,
    /// The `alloca`s and variables that it may point into.
    pub objects: Vec<Value<'m>>,
    /// Whether it may be in a segment without a cast that was found.
    pub is_untraced: bool,
    /// Whether it may be a flat pointer of no known segment.
    has_other: bool,
}

impl<'m> Sources<'m> {
    pub fn of(pointer: Value<'m>) -> Self {
        let is_in = |space| pointer.ty().element_space() == Some(space);
        let (has_lds, has_stack) = (is_in(AddressSpace::LDS), is_in(AddressSpace::PRIVATE));
        let mut found = Self { has_lds, has_stack, ..Self::default() };
        let (mut seen, mut pending) = (FxHashSet::default(), vec![pointer]);
        while let Some(value) = pending.pop() {
            if seen.len() + pending.len() > MAX_SOURCES {
                return Self { has_null: true, is_untraced: true, ..found };
            }
            if seen.insert(value) {
                pending.extend(found.step(value));
            }
        }
        found
    }

    pub fn has_segment(&self) -> bool {
        self.has_lds || self.is_untraced || self.has_stack
    }

    /// Whether it may be in a segment, but is not sure to be in that one.
    pub fn is_mixed(&self) -> bool {
        let kinds = [self.has_lds, self.has_stack, self.has_other];
        self.is_untraced || kinds.into_iter().filter(|&kind| kind).count() > 1
    }

    /// Returns the values that it is made from.
    fn step(&mut self, value: Value<'m>) -> Vec<Value<'m>> {
        let first = || value.operand(0).expect("it has an operand");
        let is_followed = |&each: &Value<'m>| is_flat(each) || is_in_segment(each);
        let pointers = || value.operands().filter(is_followed).collect();
        match segment_cast(value) {
            Some(AddressSpace::LDS) => self.has_lds = true,
            Some(_) => self.has_stack = true,
            None if value.is_constant() => self.has_null |= value.is_zero() || is_number(value),
            // Our own rewrites make such casts of pointers that may be null.
            None if value.operation() == Some(opcode::ADDRSPACECAST) && is_in_segment(value) => {
                self.has_null = true;
            }
            None => self.is_untraced |= is_assumed_in_segment(value),
        }
        let made_from: Vec<_> = match (value.operation(), value.as_instruction()) {
            (Some(opcode::GEP | opcode::PHI | opcode::SELECT | opcode::ADDRSPACECAST), _) => {
                pointers()
            }
            (Some(opcode::INT_TO_PTR), _) if first().operation() == Some(opcode::PTR_TO_INT) => {
                first().operands().filter(is_followed).collect()
            }
            (Some(opcode::LOAD), _) => self.stored_at(base(first())),
            (_, Some(made)) if flow::is_move(made) || made.intrinsic().is_some() => pointers(),
            _ if value.is_aggregate() => pointers(),
            _ => Vec::new(),
        };
        if value.operation() == Some(opcode::ALLOCA) || value.as_variable().is_some() {
            self.objects.push(value);
        }
        self.has_other |=
            made_from.is_empty() && is_flat(value) && !value.is_zero() && !value.is_undef();
        made_from
    }

    /// LLVM may yet keep a stack slot in registers.
    fn stored_at(&mut self, slot: Value<'m>) -> Vec<Value<'m>> {
        if slot.operation() != Some(opcode::ALLOCA) {
            return Vec::new();
        }
        let Some(accesses) = flow::accesses(slot, MAX_SOURCES) else {
            (self.has_null, self.is_untraced) = (true, true);
            return Vec::new();
        };
        for access in &accesses {
            let copies = matches!(access.intrinsic(), Some("llvm.memcpy" | "llvm.memmove"));
            self.has_null |= copies || access.intrinsic() == Some("llvm.memset");
            self.is_untraced |= copies;
        }
        let stores = accesses.into_iter().filter(|each| each.opcode() == opcode::STORE);
        stores.filter_map(|store| store.operand(0)).collect()
    }
}

/// What a pointer is an offset or a cast of.
pub fn base(pointer: Value<'_>) -> Value<'_> {
    let inner =
        |each: &Value<'_>| matches!(each.operation(), Some(opcode::GEP | opcode::ADDRSPACECAST));
    let steps =
        std::iter::successors(Some(pointer), |each| each.operand(0).filter(|_| inner(each)));
    steps.take(MAX_SOURCES).last().unwrap_or(pointer)
}

pub fn tests_segment(call: Instruction<'_>) -> bool {
    matches!(call.intrinsic(), Some("llvm.amdgcn.is.shared" | "llvm.amdgcn.is.private"))
}

fn is_assumed_in_segment(pointer: Value<'_>) -> bool {
    let tests = users(pointer).take(MAX_SOURCES).filter(|&user| tests_segment(user));
    tests
        .flat_map(|test| users(*test).take(MAX_SOURCES))
        .any(|it| it.intrinsic() == Some("llvm.assume"))
}
