//! Picks, from all that diverges, the few places where the lanes of a wave run apart at a cost.
//!
//! [`spread`] guesses how often a condition parts a wave, and [`work`] what the wave then has to
//! run with some of its lanes off. [`wording`] makes the diagnostics.

mod spread;
mod wording;
mod work;

use std::{cell::LazyCell, cmp::Reverse};

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Diagnostic,
    cancel::{Cancel, Cancelled},
    view::{
        BlockId, CastOp, EntityRef, Function, FunctionId, Module, Opcode, Operand, Position, Value,
        ValueId,
    },
};

use self::{
    spread::{Spread, Spreads, Step},
    work::Regions,
};
use super::Divergence;
use crate::weight::keep_heaviest;

/// The instructions that the lesser of two sides must have.
const MIN_SIDE: u64 = 12;
/// The instructions that a branch with one side must guard.
const MIN_GUARDED: u64 = 40;
const MAX_FOR_A_FUNCTION: usize = 3;
/// How many atomics on one address are looked at to tell a wait.
const MAX_POLLS: usize = 64;

/// The work is in instructions, for one execution of the branch or one trip of the loop.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// The wave runs each of several sides in turn.
    Sides { count: usize, longest: u64, others: u64 },
    /// Some lanes wait while the rest run one side.
    Guard { work: u64 },
    /// The wave goes round until its last lane is done.
    Loop { work: u64 },
    /// The wave calls each of its lanes' targets in turn.
    Call,
}

struct Finding<'a> {
    function: FunctionId,
    instruction: ValueId,
    shape: Shape,
    condition: &'a Step,
    /// The block that dominates the code which it is about.
    head: BlockId,
    waste: u64,
    /// How many like it the optimiser made, by unrolling or inlining.
    copies: usize,
}

pub fn findings(
    divergence: &Divergence,
    module: &Module,
    cancel: &Cancel,
) -> Result<Vec<Diagnostic>, Cancelled> {
    let mut forks = Vec::new();
    for (id, function) in module.definitions().filter(|(_, function)| is_tunable(function)) {
        let diverging = function.instructions().filter_map(|(instruction, value)| {
            let decider = decider(module, instruction, value)?;
            divergence.is_divergent(id, decider).then_some((id, instruction, decider))
        });
        forks.extend(diverging);
    }
    if forks.is_empty() {
        return Ok(Vec::new());
    }
    let spreads = Spreads::new(divergence, module, cancel)?;
    let callees = LazyCell::new(|| work::of_callees(module));
    let mut found = Vec::new();
    for forks in forks.chunk_by(|a, b| a.0 == b.0) {
        cancel.check()?;
        let id = forks[0].0;
        let (function, flow) = (&module.functions[id], divergence.control_flow(id));
        let regions = LazyCell::new(|| Regions::new(module, function, flow, &callees));
        let atomics = LazyCell::new(|| atomics_by_address(function));
        let judged = forks.iter().filter_map(|&(_, instruction, decider)| {
            let (value, condition) = (&function.values[instruction], spreads.of(id, decider)?);
            let is_bound = condition.spread == Spread::Index && value.opcode == Opcode::Branch;
            if is_bound || !flow.0.is_reachable(value.block) {
                return None;
            }
            let (shape, head, waste) = judge(module, function, &regions, value, condition.spread)?;
            // Lanes that poll an atomic wait for another wave, and no order of the data helps.
            let (home, origin) = condition.origin;
            let origin = function.values.get(ValueId::new(origin)).filter(|_| home == id);
            let again = origin.and_then(atomic_address).and_then(|address| atomics.get(&address));
            let mut again = again.into_iter().flatten().take(MAX_POLLS);
            if matches!(shape, Shape::Loop { .. } | Shape::Guard { .. })
                && again.any(|&block| regions.dominators.dominates(head, block))
            {
                return None;
            }
            let waste = if condition.spread.is_evident() { waste } else { waste / 4 };
            Some(Finding { function: id, instruction, shape, condition, head, waste, copies: 0 })
        });
        let judged: Vec<_> = judged.collect();
        if !judged.is_empty() {
            found.extend(distinct(function, &regions, judged));
        }
    }
    keep_heaviest(module, &mut found, |finding| (finding.function, finding.waste));
    Ok(found.iter().map(|each| wording::diagnostic(divergence, module, &spreads, each)).collect())
}

fn atomic_address(value: &Value) -> Option<Operand> {
    matches!(value.opcode, Opcode::AtomicRmw(..)).then(|| value.operands[0])
}

fn atomics_by_address(function: &Function) -> FxHashMap<Operand, Vec<BlockId>> {
    let mut blocks = FxHashMap::<_, Vec<_>>::default();
    for (_, value) in function.instructions() {
        if let Some(address) = atomic_address(value) {
            blocks.entry(address).or_default().push(value.block);
        }
    }
    blocks
}

fn is_tunable(function: &Function) -> bool {
    !function.attributes.has("optnone") && !function.is_of_device_library()
}

/// For an instruction that may send lanes different ways, the value whose divergence does so.
fn decider(module: &Module, id: ValueId, value: &Value) -> Option<ValueId> {
    match value.opcode {
        Opcode::Branch | Opcode::Switch(_) => Some(id),
        Opcode::Call(_) if module.callee(value).is_none() => value.called_operand()?.value(),
        _ => None,
    }
}

/// What is wrong with a fork, if anything: its shape, the head of its code, and the waste.
fn judge(
    module: &Module,
    function: &Function,
    regions: &Regions,
    fork: &Value,
    spread: Spread,
) -> Option<(Shape, BlockId, u64)> {
    let (block, frequency) = (fork.block, regions.frequencies.of(fork.block));
    if let Opcode::Call(_) = fork.opcode {
        return Some((Shape::Call, block, 4 * work::UNKNOWN_CALLEE * frequency));
    }
    regions.ways(block).nth(1)?;
    let is_data = spread >= Spread::LikelyData;
    if let Some(cycle) = regions.loop_left(block).filter(|_| is_data) {
        let header = regions.header(cycle);
        let all = regions.under(header).instructions;
        return Some((Shape::Loop { work: all / frequency }, header, 2 * all));
    }

    let sides: Vec<_> = regions.sides(block).collect();
    let is_arithmetic = !sides.iter().any(|&side| regions.under(side).has_effects);
    let reduces = |&side: &BlockId| reduces_angle(module, function, side);
    if is_arithmetic
        && (tests_range(module, function, fork.operands[0], 4) || sides.iter().any(reduces))
    {
        return None;
    }
    let length = |side| regions.under(side).instructions / frequency;
    let main = sides.iter().copied().max_by_key(|&side| length(side))?;
    let longest = length(main);
    let others = sides.iter().copied().map(length).sum::<u64>() - longest;
    if others >= MIN_SIDE {
        let shape = Shape::Sides { count: sides.len(), longest, others };
        // As under a guard, data may leave few lanes for the long side.
        let idle = if is_data { longest / 4 } else { 0 };
        return Some((shape, block, (2 * others + idle) * frequency));
    }
    let guard = (Shape::Guard { work: longest }, main, longest * frequency / 4);
    (is_data && longest >= MIN_GUARDED).then_some(guard)
}

/// Whether a condition looks at the magnitude, class or bits of a float. Inlined math functions do,
/// to send huge and special arguments down a path that lanes seldom take.
fn tests_range(module: &Module, function: &Function, condition: Operand, depth: u32) -> bool {
    let Some(value) = condition.value().map(|id| &function.values[id]) else { return false };
    let of_operands = || {
        depth > 0 && value.operands.iter().any(|&it| tests_range(module, function, it, depth - 1))
    };
    match value.opcode {
        Opcode::Call(_) => matches!(module.intrinsic(value), Some("llvm.fabs" | "llvm.is.fpclass")),
        Opcode::Cast(CastOp::BitCast) => true,
        Opcode::Float { .. } => {
            let is_test = module.types[value.ty].size == 1;
            is_test && value.operands.iter().any(|it| it.value().is_none()) && of_operands()
        }
        Opcode::Compare(_) | Opcode::Binary(_) | Opcode::Select | Opcode::Vector => of_operands(),
        _ => false,
    }
}

/// Whether a block reduces a huge argument of a sine or cosine. Where the argument is known to be
/// positive, nothing in the test before it says so.
fn reduces_angle(module: &Module, function: &Function, block: BlockId) -> bool {
    let calls = |name| {
        let mut values = function.blocks[block].instructions();
        values.any(|value| module.intrinsic(&function.values[value]) == Some(name))
    };
    calls("llvm.amdgcn.trig.preop") || (calls("llvm.ctlz") && calls("llvm.fshl"))
}

/// The heaviest findings of a function, without those that tell the same story again.
fn distinct<'a>(
    function: &Function,
    regions: &Regions,
    mut judged: Vec<Finding<'a>>,
) -> Vec<Finding<'a>> {
    judged.sort_by_key(|finding| Reverse(finding.waste));
    let position =
        |finding: &Finding| function.values[finding.instruction].position.map(Position::spot);
    let encloses = |outer: &Finding, inner: &Finding| {
        matches!(outer.shape, Shape::Guard { .. })
            && regions.dominators.dominates(outer.head, inner.head)
    };
    let mut kept: Vec<Finding> = Vec::new();
    for new in judged {
        let is_call = |finding: &Finding| finding.shape == Shape::Call;
        let is_echo = |old: &Finding| {
            !is_call(old)
                && !is_call(&new)
                && (old.condition.origin == new.condition.origin
                    || old.head == new.head
                    || encloses(old, &new)
                    || encloses(&new, old))
        };
        let is_copy = |old: &Finding| match position(old) {
            Some(at) => Some(at) == position(&new),
            _ => old.shape == new.shape && old.condition.spread == new.condition.spread,
        };
        if let Some(old) = kept.iter_mut().find(|old| is_copy(old) && old.head != new.head) {
            (old.waste, old.copies) = (old.waste + new.waste, old.copies + 1);
        } else if kept.len() < MAX_FOR_A_FUNCTION && !kept.iter().any(is_echo) {
            kept.push(new);
        }
    }
    kept
}
