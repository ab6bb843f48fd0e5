//! How often each block is taken to run, for one call of its function. Only the ranking and the
//! wording of findings depend on it, so a count may be off by one.

use wavesmith_ir::{
    cycles::{CycleId, Cycles},
    view::{BinaryOp, BlockId, EntityRef, Function, Module, Opcode, Operand},
};

/// For a loop whose count is not a constant.
const USUAL_TRIPS: u64 = 8;
/// More would let a loop with a constant bound outrank every loop over data of unknown size.
const MAX_TRIPS: u64 = 64;
/// Loops within this many others count as one trip.
const MAX_DEPTH: usize = 3;
/// An edge that leaves more loops at once is not followed further.
const MAX_LEFT: usize = 8;

pub struct Frequencies<'a> {
    cycles: &'a Cycles,
    /// For each loop, its depth and how often its body runs.
    bodies: Vec<(usize, u64)>,
}

impl<'a> Frequencies<'a> {
    pub fn new(module: &Module, function: &Function, cycles: &'a Cycles) -> Self {
        // The way out that is taken first decides.
        let mut trips = vec![None; cycles.all.len()];
        for (id, block) in function.blocks.iter() {
            let left = |&next| cycles.left(cycles.innermost(id), cycles.innermost(next));
            let ways = block.successors.iter().filter(|&&next| !stops(function, next));
            for cycle in ways.flat_map(|next| left(next).take(MAX_LEFT)) {
                let count = Counter { module, function, cycles, cycle }.trips_until(id);
                let count = count.unwrap_or(USUAL_TRIPS).min(MAX_TRIPS);
                let least = trips[cycle.index()].get_or_insert(count);
                *least = count.min(*least);
            }
        }
        let mut bodies = vec![(0, 1); cycles.all.len()];
        for (id, cycle) in cycles.all.iter().rev() {
            let (depth, runs) = cycle.parent.map_or((0, 1), |parent| bodies[parent.index()]);
            let own = if depth < MAX_DEPTH { trips[id.index()].unwrap_or(USUAL_TRIPS) } else { 1 };
            bodies[id.index()] = (depth + 1, runs * own);
        }
        Self { cycles, bodies }
    }

    pub fn of(&self, block: BlockId) -> u64 {
        self.cycles.innermost(block).map_or(1, |cycle| self.bodies[cycle.index()].1)
    }
}

/// As a failed assertion does, which no usual run meets.
fn stops(function: &Function, block: BlockId) -> bool {
    function.terminator(block).opcode == Opcode::Unreachable
}

/// Recognises `for (i = START; i < END; i += STEP)` as the optimiser leaves it.
struct Counter<'a> {
    module: &'a Module,
    function: &'a Function,
    cycles: &'a Cycles,
    cycle: CycleId,
}

impl Counter<'_> {
    /// At least 1. `None` unless `exit` compares a counter of constants with a constant.
    fn trips_until(&self, exit: BlockId) -> Option<u64> {
        let values = &self.function.values;
        let branch = self.function.terminator(exit);
        let test = &values[branch.operands.first()?.value()?];
        let (Opcode::Branch, Opcode::Compare(_), &[tested, end]) =
            (&branch.opcode, &test.opcode, &test.operands[..])
        else {
            return None;
        };
        let (counter, offset) = self.increment(tested).unwrap_or((tested, 0));
        let phi = &values[counter.value()?];
        let (Opcode::Phi(_), &[first, second]) = (&phi.opcode, &phi.operands[..]) else {
            return None;
        };
        let (start, next) = if first.value().is_none() { (first, second) } else { (second, first) };
        let (_, step) = self.increment(next).filter(|&(of, _)| of == counter)?;
        if phi.block != self.cycles.all[self.cycle].header {
            return None;
        }
        // From one step before the first value tested, round the integer's range if need be, which
        // suits signed and unsigned tests alike.
        let distance = self.signed(end)? - (self.signed(start)? + offset - step);
        let distance = (distance * step.signum()).rem_euclid(1 << self.bits(end)?);
        let steps = (step != 0).then(|| distance.unsigned_abs().div_ceil(step.unsigned_abs()))?;
        Some(u64::try_from(steps).unwrap_or(u64::MAX).max(1))
    }

    /// The two sides of `value + CONSTANT`.
    fn increment(&self, sum: Operand) -> Option<(Operand, i128)> {
        let sum = &self.function.values[sum.value()?];
        match (&sum.opcode, &sum.operands[..]) {
            (Opcode::Binary(BinaryOp::Add), &[value, step]) => Some((value, self.signed(step)?)),
            _ => None,
        }
    }

    fn signed(&self, constant: Operand) -> Option<i128> {
        let unused = 128 - self.bits(constant)?;
        Some(i128::from(self.module.integer(constant)?) << unused >> unused)
    }

    fn bits(&self, integer: Operand) -> Option<u32> {
        self.module.type_of(self.function, integer).integer_bits()
    }
}
