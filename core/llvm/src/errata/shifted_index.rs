//! Alias analysis takes `(bits - 0x4b000000) << 2` apart into terms, and believes that none of them
//! overflows if the whole does not. Where addresses have 32 bits, it then finds the access to be
//! outside its array.
//!
//! The index is multiplied out, without any promise about overflow. Its value stays the same.

use smallvec::SmallVec;
use wavesmith_ir::view::AddressSpace;

use super::{Erratum, Remedy, Stage, every_gpu};
use crate::api::{Builder, Instruction, Module, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "shifted-index",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::GEP], |repair, offset| {
        if repair.is_optimised(offset.function()) {
            multiply_out(repair.module, offset);
        }
    }),
};

/// The passes that ask alias analysis about what they have just rewritten. An index that one of
/// them has formed may have done its harm before it can be multiplied out.
pub const HASTY_PASSES: [&str; 7] =
    ["early-cse", "gvn", "instcombine", "jump-threading", "licm", "loop-idiom", "vector-combine"];

/// Half of what overflows.
const VAST: u64 = 1 << 30;

/// Takes any `getelementptr`. Returns whether alias analysis would have misread it as it was.
pub fn multiply_out<'m>(module: &'m Module, offset: Instruction<'m>) -> bool {
    let is_narrow = |space: AddressSpace| space != AddressSpace::FLAT && !space.is_global_memory();
    if !offset.ty().space().is_some_and(is_narrow) {
        return false;
    }
    let mut was_misread = false;
    let indices = offset.operands().enumerate().skip(1);
    for (position, index) in indices.filter(|&(_, it)| !it.is_constant() && is_wide(it)) {
        let mut sum = Sum::default();
        sum.add(index, Factor { scale: 1, is_trusted: false }, 0);
        if sum.scaled_constants >= VAST {
            was_misread |= sum.trusted_constants >= VAST;
            offset.set_operand(position, sum.build(module, offset));
        }
    }
    was_misread
}

/// What a term is multiplied by on its way into the index.
#[derive(Clone, Copy)]
struct Factor {
    scale: i64,
    /// Whether a shift that does not overflow is part of it.
    is_trusted: bool,
}

impl Factor {
    fn times(self, number: i64) -> Self {
        Self { scale: self.scale.wrapping_mul(number), ..self }
    }
}

/// An index, modulo 2³².
#[derive(Default)]
struct Sum<'m> {
    variables: SmallVec<[(Value<'m>, i64); 8]>,
    constant: i64,
    /// The sizes of the constants that are multiplied, added up. A product may yet become a shift.
    scaled_constants: u64,
    trusted_constants: u64,
}

impl<'m> Sum<'m> {
    fn add(&mut self, term: Value<'m>, factor: Factor, depth: usize) {
        /// Deeper than alias analysis looks.
        const MAX_DEPTH: usize = 8;
        let Some(step) = term.as_instruction().filter(|_| depth < MAX_DEPTH) else {
            return self.add_whole(term, factor);
        };
        let operand = |index| step.operand(index).expect("its opcode has that operand");
        let mut add = |index, factor| self.add(operand(index), factor, depth + 1);
        let constant = |index| step.operand(index).and_then(Value::as_signed);
        match step.opcode() {
            opcode::SEXT | opcode::ZEXT | opcode::TRUNC if is_wide(operand(0)) => add(0, factor),
            sign @ (opcode::ADD | opcode::SUB | opcode::OR)
                if sign != opcode::OR || step.is_disjoint() =>
            {
                add(0, factor);
                add(1, factor.times(if sign == opcode::SUB { -1 } else { 1 }));
            }
            product @ (opcode::SHL | opcode::MUL) => match (product, constant(0), constant(1)) {
                (opcode::SHL, _, Some(amount @ 0..32)) => {
                    let is_trusted = factor.is_trusted || step.has_no_signed_wrap();
                    add(0, Factor { is_trusted, ..factor.times(1 << amount) });
                }
                (opcode::MUL, _, Some(number)) => add(0, factor.times(number)),
                (opcode::MUL, Some(number), _) => add(1, factor.times(number)),
                _ => self.add_whole(term, factor),
            },
            _ => self.add_whole(term, factor),
        }
    }

    fn add_whole(&mut self, term: Value<'m>, Factor { scale, is_trusted }: Factor) {
        let Some(number) = term.as_signed() else { return self.variables.push((term, scale)) };
        self.constant = self.constant.wrapping_add(number.wrapping_mul(scale));
        let size = number.saturating_mul(scale).unsigned_abs().min(VAST);
        self.scaled_constants += if scale.unsigned_abs() > 1 { size } else { 0 };
        self.trusted_constants += if is_trusted { size } else { 0 };
    }

    fn build(&self, module: &'m Module, before: Instruction<'m>) -> Value<'m> {
        let builder = Builder::before(module, before);
        let constant = |number: i64| module.int_type(32).constant((number as u32).into());
        let product = |&(variable, scale)| {
            builder.binary(opcode::MUL, builder.truncate(variable, 32), constant(scale))
        };
        let terms = self.variables.iter().map(product).chain([constant(self.constant)]);
        let sum = terms.reduce(|sum, term| builder.binary(opcode::ADD, sum, term));
        sum.expect("the constant is a term")
    }
}

fn is_wide(number: Value<'_>) -> bool {
    number.ty().integer_bits() >= Some(32)
}
