//! Alias analysis takes `(bits - 0x4b000000) << 2` apart into terms, and believes that none of them
//! overflows if the whole does not. It then finds the access to be outside its array.
//!
//! Such an index is hidden. One pass can both learn a term's value and ask alias analysis, so it is
//! enough that a term may turn out to be that vast.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use wavesmith_ir::view::AddressSpace;

use super::{Erratum, Remedy, Repair, Stage, every_gpu, flow};
use crate::api::{Function, Instruction, Module, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "shifted-index",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Function(|repair, function| {
        if repair.is_optimised(function) {
            let offsets = function.instructions().filter(|each| each.opcode() == opcode::GEP);
            hide_doubtful(repair, function, &Vec::from_iter(offsets));
        }
    }),
};

/// Half of what overflows an address of 32 bits, and one of 64.
const NARROW_VAST: u64 = 1 << 30;
const WIDE_VAST: u64 = 1 << 62;
const MOVES_BITS: [&str; 4] = ["llvm.bswap", "llvm.bitreverse", "llvm.fshl", "llvm.fshr"];
/// Beyond what alias analysis takes apart, even once a pass has merged some steps.
const MAX_STEPS: usize = 8;
/// For the stack's sake.
const MAX_DEPTH: usize = 64;

/// `offsets` are the function's `getelementptr`s.
pub fn hide_doubtful<'m>(repair: &Repair<'m>, function: Function<'m>, offsets: &[Instruction<'m>]) {
    let mut terms = Terms::new(repair.module, function);
    for &offset in offsets {
        let Some(space) = offset.ty().element_space() else { continue };
        let is_wide = space == AddressSpace::FLAT || space.is_global_memory();
        let vast = if is_wide { WIDE_VAST } else { NARROW_VAST };
        for (position, index) in offset.operands().enumerate().skip(1) {
            if terms.under_factor(index, MAX_STEPS) >= vast {
                repair.hide_operand(offset, position, 32);
            }
        }
    }
}

/// The sizes that the constant terms of a function's numbers may turn out to have.
struct Terms<'m> {
    module: &'m Module,
    function: Function<'m>,
    sizes: FxHashMap<Value<'m>, u64>,
    scaled: FxHashMap<Value<'m>, u64>,
    sources: OnceCell<FxHashMap<Source<'m>, Vec<Value<'m>>>>,
}

/// What a pass may replace with another value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source<'m> {
    /// A load, by its base and its constant offset.
    Memory(Value<'m>, i64),
    /// A value that is compared with a constant.
    Compared(Value<'m>),
}

impl<'m> Terms<'m> {
    fn new(module: &'m Module, function: Function<'m>) -> Self {
        let (sizes, scaled, sources) = Default::default();
        Self { module, function, sizes, scaled, sources }
    }

    /// That of a sum that is multiplied on its way into the index. A product may yet become a shift.
    fn under_factor(&mut self, index: Value<'m>, steps: usize) -> u64 {
        let Some(step) = index.as_instruction().filter(|_| steps > 0) else { return 0 };
        if let Some(&known) = self.scaled.get(&index) {
            return known;
        }
        let size = match step.opcode() {
            opcode::SHL | opcode::MUL => {
                let size = self.size(index, MAX_DEPTH);
                if size >= NARROW_VAST && self.holds_sum(index) { size } else { 0 }
            }
            opcode::ADD | opcode::SUB | opcode::OR => {
                step.operands().map(|it| self.under_factor(it, steps - 1)).max().unwrap_or(0)
            }
            _ => {
                let forms = self.forms(step).into_iter();
                forms.map(|it| self.under_factor(it, steps - 1)).max().unwrap_or(0)
            }
        };
        *self.scaled.entry(index).or_insert(size)
    }

    fn holds_sum(&self, product: Value<'m>) -> bool {
        let next = |value: Value<'m>| match value.as_instruction() {
            Some(it) if matches!(it.opcode(), opcode::SHL | opcode::MUL) => it.operands().collect(),
            other => other.map(|it| self.forms(it)).unwrap_or_default(),
        };
        let is_sum =
            |it: Value<'m>| matches!(it.operation(), Some(opcode::ADD | opcode::SUB | opcode::OR));
        flow::finds([product], next, is_sum)
    }

    /// The values that it may turn out to be, but for its width.
    fn forms(&self, step: Instruction<'m>) -> Vec<Value<'m>> {
        match step.opcode() {
            opcode::SEXT
            | opcode::ZEXT
            | opcode::TRUNC
            | opcode::EXTRACT_VALUE
            | opcode::INSERT_VALUE => step.operands().collect(),
            opcode::LOAD => {
                let source = step.operand(0).map(|address| self.memory_at(address));
                source.and_then(|it| self.sources().get(&it).cloned()).unwrap_or_default()
            }
            opcode::CALL => match step.intrinsic() {
                Some("llvm.smax" | "llvm.smin" | "llvm.umax" | "llvm.umin" | "llvm.abs") => {
                    step.arguments().collect()
                }
                _ => Vec::new(),
            },
            _ if flow::is_move(step) => step.operands().collect(),
            _ => flow::options(*step),
        }
    }

    fn size(&mut self, number: Value<'m>, depth: usize) -> u64 {
        let Some(step) = number.as_instruction() else { return self.size_of_leaf(number) };
        if depth == 0 {
            return 0;
        }
        // A loop's value counts for one trip.
        if let Some(known) = self.sizes.insert(number, 0) {
            self.sizes.insert(number, known);
            return known;
        }
        let size = self.size_of_result(step, depth - 1).max(self.size_of_leaf(number));
        let most = number.ty().scalar().integer_bits().and_then(|bits| 1u64.checked_shl(bits));
        let size = size.min(most.unwrap_or(u64::MAX));
        self.sizes.insert(number, size);
        size
    }

    fn size_of_result(&mut self, step: Instruction<'m>, depth: usize) -> u64 {
        let constant = step.operand(1).and_then(Value::as_unsigned);
        let mut of = |index| step.operand(index).map_or(0, |it| self.size(it, depth));
        let power = |exponent: u64| 1 << exponent.min(63);
        match step.opcode() {
            opcode::ADD | opcode::SUB | opcode::OR => of(0).saturating_add(of(1)),
            opcode::XOR => of(0).max(of(1)),
            opcode::MUL => of(0).saturating_mul(of(1)),
            opcode::SHL => of(0).saturating_mul(power(of(1))),
            opcode::LSHR | opcode::ASHR => of(0) / power(constant.unwrap_or_else(|| of(1))),
            opcode::UDIV | opcode::SDIV => of(0) / of(1).max(1),
            opcode::AND | opcode::UREM | opcode::SREM => {
                of(0).min(constant.unwrap_or_else(|| of(1)))
            }
            // The bits of a `float` are vast.
            opcode::BITCAST if !step.operand(0).is_some_and(is_integer) => u64::MAX,
            opcode::BITCAST => of(0),
            opcode::CALL if step.intrinsic().is_some_and(|it| MOVES_BITS.contains(&it)) => {
                if of(0) > 0 { u64::MAX } else { 0 }
            }
            _ => self.forms(step).into_iter().map(|it| self.size(it, depth)).max().unwrap_or(0),
        }
    }

    fn size_of_leaf(&self, value: Value<'m>) -> u64 {
        if value.is_constant() {
            return size_of_constant(value);
        }
        let equals = self.sources().get(&Source::Compared(value)).into_iter().flatten();
        equals.map(|&it| size_of_constant(it)).max().unwrap_or(0)
    }

    fn memory_at(&self, mut address: Value<'m>) -> Source<'m> {
        let mut bytes = 0i64;
        for _ in 0..MAX_STEPS {
            let step = address.as_gep(self.module.layout()).zip(address.operand(0));
            let Some((gep, base)) = step else { break };
            (address, bytes) = (base, bytes.wrapping_add(gep.offset));
        }
        Source::Memory(address, bytes)
    }

    fn sources(&self) -> &FxHashMap<Source<'m>, Vec<Value<'m>>> {
        self.sources.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            let mut add = |source, value| all.entry(source).or_default().push(value);
            for each in self.function.instructions() {
                let operands = || each.operand(0).zip(each.operand(1));
                match each.opcode() {
                    opcode::STORE if each.operand(0).is_some_and(is_integer) => {
                        operands()
                            .into_iter()
                            .for_each(|(value, to)| add(self.memory_at(to), value));
                    }
                    opcode::ICMP if !each.compares_order() => {
                        let pair = operands().filter(|(_, other)| other.is_constant());
                        pair.into_iter().for_each(|(it, other)| add(Source::Compared(it), other));
                    }
                    _ => {}
                }
            }
            all
        })
    }
}

fn is_integer(value: Value<'_>) -> bool {
    value.ty().scalar().integer_bits().is_some()
}

fn size_of_constant(constant: Value<'_>) -> u64 {
    let elements = constant.constant_elements().into_iter().filter_map(Value::as_signed);
    elements.map(i64::unsigned_abs).max().unwrap_or(0)
}
