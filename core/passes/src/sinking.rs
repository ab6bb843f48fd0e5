//! Sinks a convergent call towards its uses, across branches that are uniform over its scope.
//!
//! The same threads reach the new place as reached the old, or none do, so the call's result is the
//! same; on the paths that do not use it, it is no longer computed.
//!
//! Preconditions:
//! - The call only computes a result: it writes nothing, returns, and has no operand bundle.
//! - Each branch crossed is uniform by [`Divergence::trusted`], and the cycle stays the same.
//! - Nothing crossed writes what the call may read, or has an effect that is not known to leave the
//!   active lanes and the arithmetic mode alone.
//! - No part of the function runs with other lanes than its control flow says.

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Code, Diagnostic, Local,
    cancel::{Cancel, Cancelled},
    cfg::{Cfg, Lists},
    cycles::Cycles,
    dominators::Dominators,
    edit::Move,
    say,
    view::{BlockId, EntityRef, Function, FunctionId, Module, Opcode, TypeKind, Value, ValueId},
};

use crate::divergence::{Divergence, Scope};

/// For each function.
const MAX_REMARKS: usize = 20;
/// The most blocks that a call is moved across. It bounds the work for each call.
const MAX_BLOCKS: usize = 32;
/// With this many vector registers, every GPU still runs as many waves as it can.
const FREE_VECTOR_REGISTERS: u64 = 24;
/// How many more scalar registers a move may keep in use: one lane mask.
const SPARE_SCALAR_REGISTERS: u64 = 2;

/// Prefixes, after `llvm.amdgcn.`, of the intrinsics that show code to be scheduled by hand.
const SCHEDULING: &[&str] = &["sched.", "iglp.opt"];
/// Those that change which lanes are active, or how arithmetic is done.
const OBSTACLES: &[&str] =
    &["kill", "wqm.demote", "init.", "if", "else", "loop", "end.cf", "s.setreg", "endpgm"];
/// Those that mark where a region with other active lanes begins or ends.
const WHOLE_WAVE: &[&str] = &["set.inactive", "strict.", "wwm", "wqm", "softwqm"];
/// Prefixes, after `llvm.`, of the intrinsics whose side effects are known to be no obstacle.
const HARMLESS: &[&str] = &[
    "amdgcn.s.barrier",
    "amdgcn.s.sleep",
    "amdgcn.s.wait",
    "amdgcn.wave.barrier",
    "assume",
    "experimental.noalias.scope.decl",
];

#[derive(Debug, Default)]
pub struct Sinking {
    pub moves: Vec<Move>,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn plan(
    module: &Module,
    divergence: &Divergence,
    cancel: &Cancel,
) -> Result<Sinking, Cancelled> {
    // Most modules have nothing to sink even by the facts of a report.
    let hoped = plan_with(module, divergence, cancel)?;
    if hoped.moves.is_empty() {
        return Ok(hoped);
    }
    plan_with(module, &divergence.trusted(module, &|_, _| None, cancel)?, cancel)
}

fn plan_with(
    module: &Module,
    divergence: &Divergence,
    cancel: &Cancel,
) -> Result<Sinking, Cancelled> {
    let mut sinking = Sinking::default();
    for (id, function) in module.definitions() {
        cancel.check()?;
        let values = || function.values.values();
        if !divergence.is_assumed()
            && function.blocks.len() > 1
            && !function.attributes.has("optnone")
            && values().any(|value| scope(module, value).is_some())
            && !values().any(|value| is_one_of(module, value, SCHEDULING))
            && !values().any(|value| is_one_of(module, value, WHOLE_WAVE))
        {
            Planner::new(module, divergence, id).run(&mut sinking, cancel)?;
        }
    }
    Ok(sinking)
}

fn is_one_of(module: &Module, value: &Value, prefixes: &[&str]) -> bool {
    let name = module.intrinsic(value).and_then(|name| name.strip_prefix("llvm.amdgcn."));
    name.is_some_and(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
}

/// The threads that a call communicates with, if it is convergent and may be moved at all.
fn scope(module: &Module, value: &Value) -> Option<Scope> {
    let Opcode::Call(call) = &value.opcode else { return None };
    let effects = call.effects;
    let movable = effects.convergent
        && effects.no_unwind
        && effects.will_return
        && !effects.memory.writes()
        && !call.has_bundles
        && !call.must_tail
        && value.has_result
        && module.types[value.ty].kind != TypeKind::Token
        && module.assembly(value).is_none()
        && !is_one_of(module, value, OBSTACLES);
    let in_wave = || {
        let name = module.intrinsic(value).unwrap_or_default();
        name.starts_with("llvm.amdgcn.") && !name.contains("barrier") && !name.contains("cluster")
    };
    movable.then(|| if in_wave() { Scope::Wave } else { Scope::WorkGroup })
}

/// What a stretch of code does that matters to a call moved across it.
#[derive(Clone, Copy, Default)]
struct Stretch {
    has_obstacle: bool,
    writes: bool,
    takes_vector_registers: bool,
}

impl Stretch {
    fn and(self, other: Self) -> Self {
        Self {
            has_obstacle: self.has_obstacle || other.has_obstacle,
            writes: self.writes || other.writes,
            takes_vector_registers: self.takes_vector_registers || other.takes_vector_registers,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Registers {
    vector: u64,
    scalar: u64,
}

struct Planner<'a> {
    module: &'a Module,
    divergence: &'a Divergence,
    id: FunctionId,
    function: &'a Function,
    cfg: &'a Cfg,
    cycles: &'a Cycles,
    dominators: Dominators,
    /// For each value, its users, each with the block that needs it: for a phi, the predecessor.
    uses: Lists<(ValueId, BlockId)>,
    stretches: Vec<Stretch>,
    /// Whether all its values together would fit in [`FREE_VECTOR_REGISTERS`].
    is_small: bool,
    moved: FxHashMap<ValueId, BlockId>,
    /// The call that was last put at the top of a block.
    tops: FxHashMap<BlockId, ValueId>,
}

impl<'a> Planner<'a> {
    fn new(module: &'a Module, divergence: &'a Divergence, id: FunctionId) -> Self {
        let function = &module.functions[id];
        let (cfg, cycles) = divergence.control_flow(id);
        let mut uses = Vec::new();
        for (user, value) in function.instructions() {
            for (index, operand) in value.operands.iter().enumerate() {
                let block = match &value.opcode {
                    Opcode::Phi(sources) => sources[index],
                    _ => value.block,
                };
                uses.extend(operand.value().map(|used| (used.index(), (user, block))));
            }
        }
        let mut planner = Self {
            module,
            divergence,
            id,
            function,
            cfg,
            cycles,
            dominators: Dominators::new(cfg),
            uses: Lists::new(function.values.len(), &uses),
            stretches: vec![Stretch::default(); function.blocks.len()],
            is_small: false,
            moved: FxHashMap::default(),
            tops: FxHashMap::default(),
        };
        let mut registers = 0;
        for (id, value) in &function.values {
            let block = value.block.index();
            planner.stretches[block] = planner.stretches[block].and(planner.stretch(id));
            registers += planner.registers(id).vector;
        }
        Self { is_small: registers <= FREE_VECTOR_REGISTERS, ..planner }
    }

    /// Users come before the values that they use, so that a chain of calls sinks as a whole.
    fn run(mut self, sinking: &mut Sinking, cancel: &Cancel) -> Result<(), Cancelled> {
        for &block in self.cfg.reverse_post_order().iter().rev() {
            let mut below = self.stretch(self.function.blocks[block].terminator());
            for call in self.function.blocks[block].instructions().rev().skip(1) {
                cancel.check()?;
                match self.destination(call, below) {
                    Some((target, first)) => self.sink(call, target, first, sinking),
                    None => below = below.and(self.stretch(call)),
                }
            }
        }
        Ok(())
    }

    /// The lowest block that the call may move to, with its first instruction after the phis.
    fn destination(&self, call: ValueId, below: Stretch) -> Option<(BlockId, ValueId)> {
        let value = &self.function.values[call];
        let scope = scope(self.module, value)?;
        let reads = matches!(&value.opcode, Opcode::Call(call) if call.effects.memory.reads());
        let mut users = self.blocks_using(call).filter(|&block| self.cfg.is_reachable(block));
        let upwards = std::iter::successors(users.next(), |&at| self.dominators.immediate(at));
        let mut targets: Vec<_> =
            upwards.take_while(|&block| block != value.block).take(MAX_BLOCKS).collect();
        users.for_each(|user| targets.retain(|&target| self.dominators.dominates(target, user)));
        targets.into_iter().find_map(|target| {
            let crossed = self.between(value.block, target, scope)?.and(below);
            if crossed.has_obstacle || (reads && crossed.writes) {
                return None;
            }
            let mut instructions = self.function.blocks[target].instructions();
            let opcode = |id: ValueId| &self.function.values[id].opcode;
            let stays = |id: &ValueId| !self.moved.contains_key(id);
            let first =
                instructions.find(|id| !matches!(opcode(*id), Opcode::Phi(_)) && stays(id))?;
            // A landing pad must stay first.
            let is_pad = matches!(opcode(first), Opcode::Other | Opcode::OtherTerminator);
            (!is_pad && self.spares_registers(call, target, crossed)).then_some((target, first))
        })
    }

    fn blocks_using(&self, value: ValueId) -> impl Iterator<Item = BlockId> {
        let uses = self.uses.get(value.index()).iter();
        uses.map(|(user, block)| *self.moved.get(user).unwrap_or(block))
    }

    /// The blocks strictly between the two, if control flow allows the move and it saves work.
    fn between(&self, from: BlockId, to: BlockId, scope: Scope) -> Option<Stretch> {
        if self.cycles.innermost(from) != self.cycles.innermost(to) {
            return None;
        }
        let mut region = vec![to];
        let mut stretch = Stretch::default();
        let mut visited = 0;
        while let Some(&block) = region.get(visited) {
            visited += 1;
            if block == from {
                continue;
            }
            for &source in self.cfg.predecessors(block) {
                if source == to || region.len() > MAX_BLOCKS {
                    return None;
                }
                if !region.contains(&source) {
                    region.push(source);
                }
            }
        }
        for &block in &region[1..] {
            let cycle = self.cycles.innermost(block);
            if cycle.is_some_and(|cycle| self.cycles.all[cycle].in_irreducible)
                || self.divergence.varies_over(
                    scope,
                    self.id,
                    self.function.blocks[block].terminator(),
                )
            {
                return None;
            }
            if block != from {
                stretch = stretch.and(self.stretches[block.index()]);
            }
        }
        let mut onwards = region[1..].iter().flat_map(|&block| self.cfg.successors(block));
        onwards.any(|next| *next == from || !region.contains(next)).then_some(stretch)
    }

    /// The operands stay live along the way in place of the result. More vector registers are
    /// harmless if nothing on the way takes any, as the old place then needed as many.
    fn spares_registers(&self, call: ValueId, target: BlockId, crossed: Stretch) -> bool {
        let arguments = self.function.values[call].call_arguments();
        let mut kept = Registers::default();
        for operand in arguments.iter().filter_map(|operand| operand.value()) {
            let mut users = self.blocks_using(operand).take(MAX_BLOCKS);
            if !users.any(|block| self.dominators.dominates(target, block)) {
                kept.vector += self.registers(operand).vector;
                kept.scalar += self.registers(operand).scalar;
            }
        }
        let freed = self.registers(call);
        kept.scalar <= freed.scalar + SPARE_SCALAR_REGISTERS
            && (kept.vector <= freed.vector || self.is_small || !crossed.takes_vector_registers)
    }

    fn registers(&self, id: ValueId) -> Registers {
        let value = &self.function.values[id];
        let ty = &self.module.types[value.ty];
        let words = ty.size.div_ceil(4).min(u32::MAX.into());
        // Uniform floating-point arithmetic and most uniform loads still use the vector unit.
        let is_vector = self.divergence.is_divergent(self.id, id)
            || matches!(value.opcode, Opcode::Float { .. } | Opcode::Load(_));
        match ty.kind {
            TypeKind::Int { bits: 1 } => Registers { vector: 0, scalar: 2 },
            _ if is_vector => Registers { vector: words, scalar: 0 },
            _ => Registers { vector: 0, scalar: words },
        }
    }

    fn stretch(&self, id: ValueId) -> Stretch {
        let value = &self.function.values[id];
        let mut stretch =
            Stretch { takes_vector_registers: self.registers(id).vector > 0, ..Stretch::default() };
        match &value.opcode {
            Opcode::Call(call) => {
                stretch.writes = call.effects.memory.writes();
                if let Some(name) = self.module.intrinsic(value) {
                    let memory = call.effects.memory;
                    let has_side_effects = memory != memory.accessible() && memory.writes();
                    let name = name.trim_start_matches("llvm.");
                    stretch.has_obstacle = is_one_of(self.module, value, OBSTACLES)
                        || ((has_side_effects || !call.effects.will_return)
                            && !HARMLESS.iter().any(|prefix| name.starts_with(prefix)));
                    stretch.writes |= is_one_of(self.module, value, &["s.barrier"]);
                } else {
                    // Any of the obstacles may be inside.
                    let assembly = self.module.assembly(value);
                    stretch.has_obstacle = stretch.writes
                        || !call.effects.will_return
                        || assembly.is_some_and(|assembly| assembly.side_effects);
                    stretch.takes_vector_registers = true;
                }
            }
            Opcode::Load(access) => stretch.writes = access.atomic || access.volatile,
            Opcode::Store(_) | Opcode::AtomicRmw(..) | Opcode::CmpXchg(_) => stretch.writes = true,
            Opcode::Fence | Opcode::VaArg => stretch.writes = true,
            Opcode::Other | Opcode::OtherTerminator => stretch.has_obstacle = true,
            _ => {}
        }
        stretch
    }

    fn sink(&mut self, call: ValueId, target: BlockId, first: ValueId, sinking: &mut Sinking) {
        let before = self.tops.insert(target, call).unwrap_or(first);
        self.moved.insert(call, target);
        sinking.moves.push(Move { function: self.id, instruction: call, before });
        if self.moved.len() <= MAX_REMARKS {
            let block = |block| Local::block(self.module, self.id, block);
            let (from, call_name) =
                (self.function.values[call].block, Local::value(self.module, self.id, call));
            let message = say::sunk(call_name, self.function, block(from), block(target));
            let remark = Diagnostic::remark(Code::Sunk, message);
            sinking.diagnostics.push(remark.at_instruction(self.module, self.id, call));
        }
    }
}
