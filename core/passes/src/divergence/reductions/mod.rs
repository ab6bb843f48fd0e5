//! Finds the values that shuffles have made the same in every lane of a wave.
//!
//! From its shuffles on, a function is run on symbols. Each lane holds a [`Term`] that says what it has
//! computed, and from which lanes' values. A shuffle moves terms as [`shuffles`] says, and an
//! operation that commutes forgets the order of its operands. After a whole butterfly or a broadcast,
//! all lanes hold one term. After a scan, or a reduction over a part of the wave, they do not.
//!
//! This is for findings, and never for a transform. It takes every lane for active, floating-point sums
//! for associative, and a value for the same as its casts and its parts, in which it is shuffled. The
//! only loops that it follows are of one block.

mod numbers;
mod shuffles;

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    mem::discriminant,
    rc::Rc,
};

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    view::{
        BinaryOp, BlockId, ConstantKind, EntitySet, FunctionId, Module, Opcode, Operand, Predicate,
        Value, ValueId,
    },
};

use self::{
    numbers::{Number, Numbers},
    shuffles::Source,
};
use super::{Divergence, rules::Rule, shape::largest_size};

/// A butterfly takes six.
const MAX_TRIPS: usize = 8;
/// The most instructions between a value and a part of it that is shuffled.
const MAX_REPACKING: usize = 5;
/// For one function. Each takes a kilobyte.
const MAX_FOLLOWED: usize = 20_000;

pub type Reduced = FxHashMap<FunctionId, EntitySet<ValueId>>;

pub fn find(
    divergence: &Divergence,
    module: &Module,
    cancel: &Cancel,
) -> Result<Reduced, Cancelled> {
    let mut reduced = Reduced::default();
    for (id, function) in module.definitions() {
        if !function.instructions().any(|(_, value)| shuffles::is_shuffle(module, value)) {
            continue;
        }
        let numbers = Numbers::new(divergence, module, id);
        let lanes = numbers.wave_size.min(largest_size(function) as usize);
        let mut run = Run { numbers, lanes, terms: FxHashMap::default() };
        for &block in divergence.graph(id).cfg.reverse_post_order() {
            cancel.check()?;
            run.block(block);
        }
        for (&value, terms) in &run.terms {
            if is_uniform(terms) && !matches!(function.values[value].opcode, Opcode::Phi(_)) {
                reduced.entry(id).or_default().insert(value);
            }
        }
    }
    Ok(reduced)
}

/// The hash of an expression. For an operation that commutes it is the sum of its operands' hashes,
/// however they were grouped.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Term {
    /// 0 for anything but such an operation.
    operation: u64,
    sum: u64,
}

impl Term {
    fn of(what: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        what.hash(&mut hasher);
        Self { operation: 0, sum: hasher.finish() }
    }

    fn commuted(operation: u64, operands: impl Iterator<Item = Self>) -> Self {
        Self { operation, sum: operands.map(|it| it.part_of(operation)).fold(0, u64::wrapping_add) }
    }

    /// Of two integers. It is a sum too, in which the second counts against the first.
    fn difference(left: Self, right: Self) -> Self {
        let operation = Self::of(discriminant(&BinaryOp::Add)).as_operation();
        Self { operation, sum: left.part_of(operation).wrapping_sub(right.part_of(operation)) }
    }

    fn part_of(self, operation: u64) -> u64 {
        if self.operation == operation { self.sum } else { Self::of(self).sum }
    }

    fn as_operation(self) -> u64 {
        self.sum | 1
    }
}

/// One for each lane that can be active.
type Terms = Rc<[Term]>;

fn is_uniform(terms: &[Term]) -> bool {
    terms.iter().all(|term| *term == terms[0])
}

struct Run<'a> {
    numbers: Numbers<'a>,
    lanes: usize,
    /// Of the values that depend on a shuffle.
    terms: FxHashMap<ValueId, Terms>,
}

impl Run<'_> {
    fn block(&mut self, id: BlockId) {
        let Numbers { module, function, .. } = self.numbers;
        let block = &function.blocks[id];
        let shuffles = |id| shuffles::is_shuffle(module, &function.values[id]);
        let is_loop = block.successors.contains(&id) && block.instructions().any(shuffles);
        if is_loop && self.go_round(id).is_some() {
            return;
        }
        for value in block.instructions().filter(|_| is_loop) {
            self.terms.remove(&value);
            self.numbers.counters.remove(&value);
        }
        block.instructions().for_each(|value| self.step(value));
    }

    /// Leaves the terms of the last trip. `None` if the trips cannot be counted.
    fn go_round(&mut self, id: BlockId) -> Option<()> {
        let function = self.numbers.function;
        let (block, branch) = (&function.blocks[id], function.terminator(id));
        let (Opcode::Branch, &[condition]) = (&branch.opcode, &branch.operands[..]) else {
            return None;
        };
        for trip in 0..MAX_TRIPS {
            let mut carried = Vec::new();
            for phi in block.instructions() {
                let value = &function.values[phi];
                let Opcode::Phi(sources) = &value.opcode else { break };
                let mut inputs = sources.iter().zip(&value.operands);
                let (_, &input) = inputs.find(|(from, _)| (**from == id) == (trip > 0))?;
                if sources.len() != 2 {
                    return None;
                }
                carried.push((phi, self.terms_of(input, MAX_REPACKING), self.numbers.of(input)));
            }
            for (phi, terms, number) in carried {
                self.terms.insert(phi, terms);
                self.numbers.counters.insert(phi, number);
            }
            for value in block.instructions() {
                if !matches!(function.values[value].opcode, Opcode::Phi(_)) {
                    self.step(value);
                }
            }
            let Some(Number::Known(taken)) = self.numbers.of(condition) else { return None };
            if block.successors[usize::from(taken[0] == 0)] != id {
                return Some(());
            }
        }
        None
    }

    fn step(&mut self, id: ValueId) {
        let Numbers { module, function, .. } = self.numbers;
        let value = &function.values[id];
        let is_followed = |it: &Operand| it.value().is_some_and(|it| self.terms.contains_key(&it));
        let terms = match () {
            () if self.terms.len() >= MAX_FOLLOWED => None,
            () if shuffles::is_shuffle(module, value) => self.shuffled(value),
            () if value.has_result && value.operands.iter().any(is_followed) => {
                self.repacked(value, MAX_REPACKING).or_else(|| self.computed(id, value))
            }
            () => None,
        };
        match terms {
            Some(terms) => self.terms.insert(id, terms),
            None => self.terms.remove(&id),
        };
    }

    fn terms_of(&self, operand: Operand, depth: usize) -> Terms {
        let Numbers { divergence, function, id, .. } = self.numbers;
        let mut diverges = false;
        if let Some(value) = operand.value() {
            let known = self.terms.get(&value).cloned();
            if let Some(terms) = known.or_else(|| self.repacked(&function.values[value], depth)) {
                return terms;
            }
            diverges = divergence.is_divergent(id, value);
        }
        (0..self.lanes).map(|lane| Term::of((operand, diverges.then_some(lane)))).collect()
    }

    fn shuffled(&self, value: &Value) -> Option<Terms> {
        let shuffle = shuffles::decode(&self.numbers, value)?;
        let moved = self.terms_of(shuffle.moved, MAX_REPACKING);
        let old = shuffle.old.map(|old| self.terms_of(old, MAX_REPACKING));
        let term = |lane: usize| match (shuffle.sources[lane], &old) {
            (Source::Lane(source), _) if source < self.lanes => moved[source],
            (Source::Old, Some(old)) => old[lane],
            _ => Term::of(()),
        };
        Some((0..self.lanes).map(term).collect())
    }

    /// For an instruction that only casts a value, takes a part of it or puts its parts together.
    fn repacked(&self, value: &Value, depth: usize) -> Option<Terms> {
        let (module, depth) = (self.numbers.module, depth.checked_sub(1)?);
        let constant = |at: usize| module.integer(value.operands[at]);
        let terms = |at: usize| self.terms_of(value.operands[at], depth);
        let is_blank = |at: usize| {
            matches!(
                module.constant(value.operands[at]),
                Some(ConstantKind::Undef | ConstantKind::Poison)
            )
        };
        match (&value.opcode, value.operands.len()) {
            (Opcode::Cast(_) | Opcode::Freeze, _) => Some(terms(0)),
            (Opcode::Binary(BinaryOp::Shl | BinaryOp::LShr), _) => {
                matches!(constant(1)?, 16 | 32).then(|| terms(0))
            }
            (Opcode::Binary(BinaryOp::And), _) => {
                matches!(constant(1)?, 0xffff | 0xffff_ffff).then(|| terms(0))
            }
            (Opcode::Binary(BinaryOp::Or), _) => Some(terms(0)).filter(|left| *left == terms(1)),
            // A sum takes in the halves one by one, and the lower stands for both.
            (Opcode::Binary(BinaryOp::Add) | Opcode::Compare(Predicate::Eq | Predicate::Ne), 2) => {
                let upper =
                    value.operands.iter().position(|&it| self.is_shuffled_upper_half(it))?;
                Some(terms(1 - upper))
            }
            (Opcode::Vector, 2) => (constant(1).is_some() || is_blank(1)).then(|| terms(0)),
            (Opcode::Vector, 3) if constant(2).is_some() && is_blank(0) => Some(terms(1)),
            (Opcode::Vector, 3) if constant(2).is_some() => {
                let (rest, element) = (terms(0), terms(1));
                let pack = |(&rest, &it)| if rest == it { rest } else { Term::of((rest, it)) };
                Some(rest.iter().zip(&*element).map(pack).collect())
            }
            _ => None,
        }
    }

    /// Whether it is the result of a shuffle, perhaps negated, in the upper half of 64 bits.
    fn is_shuffled_upper_half(&self, operand: Operand) -> bool {
        let Numbers { module, function, .. } = self.numbers;
        let value = |operand: Operand| operand.value().map(|id| &function.values[id]);
        let has = |it: &Value, at: usize, number| module.integer(it.operands[at]) == Some(number);
        let source = |it: &&Value| match it.opcode {
            Opcode::Cast(_) => value(it.operands[0]),
            Opcode::Binary(BinaryOp::Sub) if has(it, 0, 0) => value(it.operands[1]),
            _ => None,
        };
        let shift = value(operand)
            .filter(|it| it.opcode == Opcode::Binary(BinaryOp::Shl) && has(it, 1, 32));
        let sources = std::iter::successors(shift.and_then(|it| value(it.operands[0])), source);
        sources.take(MAX_REPACKING).any(|it| shuffles::is_shuffle(module, it))
    }

    /// `None` for an instruction whose result does not follow from its operands.
    fn computed(&self, id: ValueId, value: &Value) -> Option<Terms> {
        let Numbers { divergence, id: function, .. } = self.numbers;
        let rule = divergence.graph(function).rules[id.as_u32() as usize];
        if rule != Rule::Operands || matches!(value.opcode, Opcode::Phi(_)) {
            return None;
        }
        let commuting = self.commuting(value);
        let operands = commuting.map_or(&value.operands[..], |(_, operands)| operands);
        let operands: Vec<_> =
            operands.iter().map(|&it| self.terms_of(it, MAX_REPACKING)).collect();
        let term = |lane: usize| {
            let own = operands.iter().map(|terms| terms[lane]);
            let difference = || Term::difference(operands[0][lane], operands[1][lane]);
            match (commuting, &value.opcode) {
                (Some((operation, _)), _) => Term::commuted(operation, own),
                (_, Opcode::Binary(BinaryOp::Sub)) => difference(),
                // The optimiser turns `a + b == 0` into `a == -b`, and `a ^ b == 0` into `a == b`.
                (_, Opcode::Compare(Predicate::Eq | Predicate::Ne)) => {
                    let sum = difference().sum;
                    Term::of((id, sum.min(sum.wrapping_neg())))
                }
                _ => own.fold(Term::of(id), |so_far, next| Term::of((so_far, next))),
            }
        };
        Some((0..self.lanes).map(term).collect())
    }

    /// What kind of operation it is, with its two operands, if their order does not matter.
    fn commuting<'v>(&self, value: &'v Value) -> Option<(u64, &'v [Operand])> {
        use BinaryOp::{Add, And, Mul, Or, Xor};
        let Numbers { module, function, .. } = self.numbers;
        let (kind, operands) = match &value.opcode {
            Opcode::Binary(op @ (Add | Mul | And | Or | Xor)) => {
                (Term::of(discriminant(op)), &value.operands[..])
            }
            Opcode::Float { commutes: true, .. } => (Term::of("float"), &value.operands[..]),
            Opcode::Call(_) => {
                let name = module.intrinsic(value)?.strip_prefix("llvm.")?;
                let extreme = name.trim_start_matches(['s', 'u']);
                let commutes = extreme.starts_with("min") || extreme.starts_with("max");
                (commutes.then(|| Term::of(name))?, value.call_arguments())
            }
            Opcode::Select => {
                let (condition, arms) = (value.operands[0], &value.operands[1..]);
                let tested = condition.value().map(|id| &function.values[id]);
                let is_extreme = tested.is_some_and(|test| {
                    matches!(test.opcode, Opcode::Compare(_) | Opcode::Float { .. })
                        && arms.iter().all(|arm| test.operands.contains(arm))
                });
                (is_extreme.then(|| Term::of("extreme"))?, arms)
            }
            _ => return None,
        };
        Some((kind.as_operation(), operands))
    }
}
