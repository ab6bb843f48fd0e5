//! Guesses how much work lies under each side of a branch, and in each loop.

use std::ops::AddAssign;

use wavesmith_ir::{
    cfg::Cfg,
    cycles::{CycleId, Cycles},
    dominators::Dominators,
    view::{
        AddressSpace, BinaryOp, BlockId, CastOp, EntityRef, Function, Module, Opcode, TypeKind,
        Value,
    },
};

use super::spread::reads_memory;
use crate::{divergence::post_dominators::PostDominators, frequency::Frequencies};

const ACCESS: u64 = 4;
const DIVISION: u64 = 16;
/// What a call costs besides the body of its callee.
const CALL: u64 = 20;
/// A callee whose body is not known, and the most that any other counts for.
pub const UNKNOWN_CALLEE: u64 = 100;
const MAX_CALLEE: u64 = 1000;
/// More loops left by one edge, or more edges into a side, are not looked at.
const MAX_SEARCH: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Work {
    /// For one call of the function, with the trips of its loops.
    pub instructions: u64,
    /// Whether it does more than arithmetic and look-ups in constant tables.
    pub has_effects: bool,
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.has_effects |= other.has_effects;
    }
}

/// The length of each function's body, without its loops' trips and its own callees' bodies.
pub fn of_callees(module: &Module) -> Vec<u64> {
    let of = |function: &Function| match function.is_defined() && !function.is_kernel() {
        true => function.instructions().map(|(_, value)| cost(module, value, &[])).sum(),
        false => UNKNOWN_CALLEE,
    };
    module.functions.values().map(|function| of(function).min(MAX_CALLEE)).collect()
}

pub struct Regions<'a> {
    cfg: &'a Cfg,
    cycles: &'a Cycles,
    pub frequencies: Frequencies<'a>,
    pub dominators: Dominators,
    post_dominators: PostDominators,
    /// For each block, the work of all that it dominates without leaving its own loop.
    under: Vec<Work>,
    /// For each block, how many edges enter it other than to go round a loop.
    entries: Vec<u32>,
    /// For each block, whether it stops the kernel.
    traps: Vec<bool>,
}

impl<'a> Regions<'a> {
    pub fn new(
        module: &Module,
        function: &Function,
        (cfg, cycles): (&'a Cfg, &'a Cycles),
        callees: &[u64],
    ) -> Self {
        let (frequencies, dominators) =
            (Frequencies::new(module, function, cycles), Dominators::new(cfg));
        let count = cfg.block_count();
        let (mut under, mut entries) = (vec![Work::default(); count], vec![0; count]);
        let mut traps = vec![false; count];
        for &block in cfg.reverse_post_order().iter().rev() {
            let frequency = frequencies.of(block);
            for value in function.blocks[block].instructions().map(|id| &function.values[id]) {
                under[block.index()] += Work {
                    instructions: frequency * cost(module, value, callees),
                    has_effects: has_effects(module, function, value),
                };
                traps[block.index()] |= module.intrinsic(value) == Some("llvm.trap");
            }
            let sources = cfg.predecessors(block).iter();
            entries[block.index()] =
                sources.filter(|&&source| cfg.rank(source) < cfg.rank(block)).count() as u32;

            // What follows a loop belongs to the code before it, and not to the block that left.
            let outwards = |&above: &BlockId| {
                dominators.immediate(cycles.all[cycles.innermost(above)?].header)
            };
            let owner = std::iter::successors(dominators.immediate(block), outwards)
                .take(MAX_SEARCH)
                .find(|&above| cycles.innermost(above).is_none_or(|it| cycles.contains(it, block)));
            if let Some(owner) = owner {
                let work = under[block.index()];
                under[owner.index()] += work;
                if traps[block.index()] && cfg.successors(owner).len() == 1 {
                    traps[owner.index()] = true;
                }
            }
        }
        let post_dominators = PostDominators::new(function, cfg);
        Self { cfg, cycles, frequencies, dominators, post_dominators, under, entries, traps }
    }

    /// The successors that lanes take in a run that goes well.
    pub fn ways(&self, branch: BlockId) -> impl Iterator<Item = BlockId> {
        let goes_on =
            |next: &BlockId| self.post_dominators.reaches_end(*next) && !self.traps[next.index()];
        self.cfg.successors(branch).iter().copied().filter(goes_on)
    }

    /// The innermost loop around `branch`, if it decides who stays in it.
    pub fn loop_left(&self, branch: BlockId) -> Option<CycleId> {
        let cycle = self.cycles.innermost(branch)?;
        self.ways(branch).any(|next| !self.cycles.contains(cycle, next)).then_some(cycle)
    }

    pub fn header(&self, cycle: CycleId) -> BlockId {
        self.cycles.all[cycle].header
    }

    pub fn under(&self, block: BlockId) -> Work {
        self.under[block.index()]
    }

    /// The successors that start code which the lanes that take another do not run.
    pub fn sides(&self, branch: BlockId) -> impl Iterator<Item = BlockId> {
        let cycle = self.cycles.innermost(branch);
        self.ways(branch).filter(move |&side| {
            self.cfg.rank(side) > self.cfg.rank(branch)
                && cycle.is_none_or(|cycle| self.cycles.contains(cycle, side))
                && (self.entries[side.index()] == 1 || self.is_shared_side(branch, side))
        })
    }

    /// As the `else` of `if (a && b)` is for `b`: others lead there too, but the `then` does not.
    fn is_shared_side(&self, branch: BlockId, side: BlockId) -> bool {
        let (&[first, second], sources) =
            (self.cfg.successors(branch), self.cfg.predecessors(side))
        else {
            return false;
        };
        let other = if side == first { second } else { first };
        sources.len() <= MAX_SEARCH
            && !self.post_dominators.post_dominates(side, branch)
            && !sources.iter().any(|&source| self.dominators.dominates(other, source))
    }
}

fn cost(module: &Module, value: &Value, callees: &[u64]) -> u64 {
    use BinaryOp::{SDiv, SRem, UDiv, URem};
    let elements = match module.types[value.ty].kind {
        TypeKind::Vector { length, .. } => length.min(64).into(),
        _ => 1,
    };
    match value.opcode {
        Opcode::Load(_) | Opcode::Store(_) => ACCESS,
        Opcode::AtomicRmw(..) | Opcode::CmpXchg(_) => 2 * ACCESS,
        Opcode::Binary(UDiv | SDiv | URem | SRem) if value.operands[1].value().is_some() => {
            DIVISION
        }
        Opcode::Call(_) if module.assembly(value).is_some() => 1,
        Opcode::Call(_) => match module.intrinsic(value) {
            Some("llvm.lifetime.start" | "llvm.lifetime.end" | "llvm.assume") => 0,
            Some("llvm.experimental.noalias.scope.decl") => 0,
            Some("llvm.sqrt" | "llvm.exp" | "llvm.log" | "llvm.sin" | "llvm.cos") => 8 * elements,
            Some(name) if reads_memory(module, value) || name.contains(".store") => ACCESS,
            Some(name) if name.starts_with("llvm.mem") => 2 * ACCESS,
            Some(_) => elements,
            None => {
                let body = module.callee(value).and_then(|callee| callees.get(callee.index()));
                CALL + body.copied().unwrap_or(UNKNOWN_CALLEE)
            }
        },
        Opcode::Binary(_)
        | Opcode::Float { .. }
        | Opcode::Compare(_)
        | Opcode::Select
        | Opcode::Gep(_)
        | Opcode::Cast(CastOp::Float) => elements,
        _ => 0,
    }
}

fn has_effects(module: &Module, function: &Function, value: &Value) -> bool {
    match value.opcode {
        Opcode::Load(_) => {
            module.type_of(function, value.operands[0]).space() != Some(AddressSpace::CONSTANT)
        }
        Opcode::Store(_) | Opcode::AtomicRmw(..) | Opcode::CmpXchg(_) => true,
        Opcode::Call(_) => module.intrinsic(value).is_none() || reads_memory(module, value),
        _ => false,
    }
}
