//! How large the constant terms of a function's numbers may turn out to be within one pass, which can
//! fold arithmetic, settle a choice, forward a store and use an equality.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use crate::{
    api::{Function, Instruction, Module, Value, opcode},
    errata::flow,
};

/// Beyond what alias analysis takes apart, even once a pass has merged some steps.
const MAX_STEPS: usize = 8;
/// For the stack's sake.
const MAX_DEPTH: usize = 64;
/// Of the stores to one place that are searched for a sum, and of the words of one store.
const MAX_FORMS: usize = 16;
/// No stride within LDS or the stack makes less than this overflow.
const NOTABLE: u64 = 1 << 12;
const MOVES_BITS: [&str; 4] = ["llvm.bswap", "llvm.bitreverse", "llvm.fshl", "llvm.fshr"];
const CHOOSES: [&str; 5] = ["llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin", "llvm.abs"];

/// The constant part of a number.
#[derive(Clone, Copy, Default)]
struct Term {
    size: u64,
    /// Whether that may be all of it.
    is_whole: bool,
}

impl Term {
    const VAST: Self = Self { size: u64::MAX, is_whole: true };

    fn of_constant(constant: Value<'_>) -> Self {
        let size = |it: Value<'_>| match it.as_float() {
            Some(number) if number != 0.0 => u64::MAX,
            _ => it.as_signed().map_or(0, i64::unsigned_abs),
        };
        let size = constant.constant_elements().into_iter().map(size).max().unwrap_or(0);
        Self { size, is_whole: true }
    }

    fn or(self, other: Self) -> Self {
        Self { size: self.size.max(other.size), is_whole: self.is_whole || other.is_whole }
    }
}

/// What a pass may replace with another value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source<'m> {
    /// A word, by its base and its constant offset.
    Memory(Value<'m>, i64),
    /// A value that is compared with a constant.
    Compared(Value<'m>),
}

pub struct Terms<'m> {
    module: &'m Module,
    function: Function<'m>,
    known: FxHashMap<Value<'m>, Term>,
    of_sources: FxHashMap<Source<'m>, Term>,
    scaled: FxHashMap<Value<'m>, u64>,
    sources: OnceCell<FxHashMap<Source<'m>, Vec<Value<'m>>>>,
}

impl<'m> Terms<'m> {
    pub fn new(module: &'m Module, function: Function<'m>) -> Self {
        let (known, of_sources, scaled, sources) = Default::default();
        Self { module, function, known, of_sources, scaled, sources }
    }

    /// The largest in a sum that is multiplied on its way into the index. A product may yet become a
    /// shift.
    pub fn under_factor(&mut self, index: Value<'m>) -> u64 {
        self.under_factor_within(index, MAX_STEPS)
    }

    fn under_factor_within(&mut self, index: Value<'m>, steps: usize) -> u64 {
        let Some(step) = index.as_instruction().filter(|_| steps > 0) else { return 0 };
        if let Some(&known) = self.scaled.get(&index) {
            return known;
        }
        let size = if is_product(index) {
            let Term { size, .. } = self.term(index, MAX_DEPTH);
            if size >= NOTABLE && self.holds_sum(index) { size } else { 0 }
        } else {
            let parts = if is_sum(index) { step.operands().collect() } else { self.forms(step) };
            parts.into_iter().map(|it| self.under_factor_within(it, steps - 1)).max().unwrap_or(0)
        };
        *self.scaled.entry(index).or_insert(size)
    }

    fn holds_sum(&self, product: Value<'m>) -> bool {
        let next = |value: Value<'m>| match is_product(value) {
            true => value.operands().collect(),
            false => value.as_instruction().map(|it| self.forms(it)).unwrap_or_default(),
        };
        flow::finds([product], next, is_sum)
    }

    /// The values that it may turn out to be, but for its width.
    fn forms(&self, step: Instruction<'m>) -> Vec<Value<'m>> {
        let mut forms = match step.opcode() {
            opcode::SEXT | opcode::ZEXT | opcode::TRUNC | opcode::EXTRACT_ELEMENT => {
                step.operands().take(1).collect()
            }
            opcode::EXTRACT_VALUE | opcode::INSERT_VALUE => step.operands().collect(),
            opcode::LOAD => {
                self.inputs(self.loaded(step)).iter().take(MAX_FORMS).copied().collect()
            }
            opcode::CALL if step.intrinsic().is_some_and(|it| CHOOSES.contains(&it)) => {
                step.arguments().take(2).collect()
            }
            _ if flow::is_move(step) => step.operands().take(2).collect(),
            _ => flow::options(*step),
        };
        forms.retain(|&it| !is_sentinel(it));
        forms
    }

    fn term(&mut self, number: Value<'m>, depth: usize) -> Term {
        if number.is_constant() {
            return Term::of_constant(number);
        }
        if let Some(&known) = self.known.get(&number) {
            return known;
        }
        let Some(depth) = depth.checked_sub(1) else { return Term::default() };
        // A loop's value counts for one trip.
        self.known.insert(number, Term::default());
        let made = number.as_instruction().map(|it| self.result(it, depth)).unwrap_or_default();
        let mut term = made.or(self.of_source(Source::Compared(number), depth));
        let most = number.ty().scalar().integer_bits().and_then(|bits| 1u64.checked_shl(bits));
        term.size = term.size.min(most.unwrap_or(u64::MAX));
        self.known.insert(number, term);
        term
    }

    fn result(&mut self, step: Instruction<'m>, depth: usize) -> Term {
        let mut of = |index| step.operand(index).map(|it| self.term(it, depth)).unwrap_or_default();
        match step.opcode() {
            operation @ (opcode::ADD
            | opcode::SUB
            | opcode::MUL
            | opcode::UDIV
            | opcode::SDIV
            | opcode::UREM
            | opcode::SREM
            | opcode::SHL..=opcode::XOR) => arithmetic(operation, of(0), of(1)),
            opcode::BITCAST if step.operand(0).is_some_and(is_integer) => of(0),
            // The bits of a `float`.
            opcode::BITCAST => Term::VAST,
            opcode::CALL if step.intrinsic().is_some_and(|it| MOVES_BITS.contains(&it)) => {
                if of(0).is_whole { Term::VAST } else { Term::default() }
            }
            opcode::LOAD => self.of_source(self.loaded(step), depth),
            _ => self.any(self.forms(step), depth),
        }
    }

    fn any(&mut self, values: Vec<Value<'m>>, depth: usize) -> Term {
        values.into_iter().map(|it| self.term(it, depth)).fold(Term::default(), Term::or)
    }

    fn of_source(&mut self, source: Source<'m>, depth: usize) -> Term {
        if self.inputs(source).is_empty() {
            return Term::default();
        }
        if let Some(&known) = self.of_sources.get(&source) {
            return known;
        }
        self.of_sources.insert(source, Term::default());
        let term = self.any(self.inputs(source).to_vec(), depth);
        self.of_sources.insert(source, term);
        term
    }

    fn loaded(&self, load: Instruction<'m>) -> Source<'m> {
        let (base, bytes) = self.place(load.operand(0).expect("a load has an address"));
        Source::Memory(base, bytes >> 2)
    }

    fn place(&self, mut address: Value<'m>) -> (Value<'m>, i64) {
        let mut bytes = 0i64;
        for _ in 0..MAX_STEPS {
            let Some(gep) = address.as_gep(self.module.layout()) else { break };
            let Some(base) = address.operand(0) else { break };
            (address, bytes) = (base, bytes.wrapping_add(gep.offset));
        }
        (address, bytes)
    }

    fn inputs(&self, source: Source<'m>) -> &[Value<'m>] {
        self.sources.get_or_init(|| self.find_sources()).get(&source).map_or(&[], Vec::as_slice)
    }

    fn find_sources(&self) -> FxHashMap<Source<'m>, Vec<Value<'m>>> {
        let mut all = FxHashMap::<_, Vec<_>>::default();
        for each in self.function.instructions() {
            let operation = each.opcode();
            if !matches!(operation, opcode::STORE | opcode::ICMP) {
                continue;
            }
            let Some((first, second)) = each.operand(0).zip(each.operand(1)) else { continue };
            if operation == opcode::ICMP {
                if second.is_constant() && !each.compares_order() && !is_sentinel(second) {
                    all.entry(Source::Compared(first)).or_default().push(second);
                }
            } else if (is_integer(first) || first.is_constant()) && !is_sentinel(first) {
                let (base, bytes) = self.place(second);
                let words = self.module.layout().store_size(first.ty()).div_ceil(4);
                for word in (bytes >> 2..).take(MAX_FORMS.min(words as usize)) {
                    all.entry(Source::Memory(base, word)).or_default().push(first);
                }
            }
        }
        all
    }
}

fn arithmetic(operation: i32, left: Term, right: Term) -> Term {
    let (is_whole, power) = (left.is_whole && right.is_whole, 1 << right.size.min(63));
    let size = match operation {
        opcode::ADD | opcode::SUB | opcode::OR => left.size.saturating_add(right.size),
        opcode::MUL if left.is_whole || right.is_whole => left.size.saturating_mul(right.size),
        opcode::SHL if right.is_whole => left.size.saturating_mul(power),
        // No term comes through the others, unless all is constant.
        _ if !is_whole => 0,
        opcode::LSHR | opcode::ASHR => left.size / power,
        opcode::UDIV | opcode::SDIV => left.size / right.size.max(1),
        opcode::XOR => left.size.max(right.size),
        _ => left.size.min(right.size),
    };
    Term { size, is_whole }
}

fn is_sum(value: Value<'_>) -> bool {
    matches!(value.operation(), Some(opcode::ADD | opcode::SUB | opcode::OR))
}

fn is_product(value: Value<'_>) -> bool {
    matches!(value.operation(), Some(opcode::SHL | opcode::MUL))
}

fn is_integer(value: Value<'_>) -> bool {
    value.ty().scalar().integer_bits().is_some()
}

/// Among a value's choices, the largest number stands for none, and indexes nothing.
fn is_sentinel(value: Value<'_>) -> bool {
    value.as_signed().is_some_and(|number| number == i32::MAX.into() || number == i64::MAX)
}
