//! Finds the values that LLVM would wrongly keep one copy of for a whole wave, and repairs them.
//!
//! A search along the function's graph marks what LLVM also knows to diverge. It stops at the edges
//! that LLVM overlooks. What it would only have reached across one of those gets a repair, and the
//! search goes on from there, so code that LLVM judges rightly gets none.
//!
//! A repair hides a value that is right in every lane, so it is sound wherever it is put. The one
//! precondition is that no pass has yet acted on LLVM's analysis: the engine keeps
//! `amdgpu-uniform-intrinsic-combine` back until the repairs are made.
//!
//! The back end inlines, simplifies and forwards stores before it asks that analysis. In code that
//! the optimiser has not seen, any divergent value may thus turn out to be an id: see [`Exposure`].

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    Phrase,
    cancel::{Cancel, Cancelled},
    cfg::{Cfg, Lists},
    cycles::Cycles,
    repair::Remedy,
    say,
    settings::Settings,
    view::{
        AddressSpace, BinaryOp, BlockId, CastOp, ConstantKind, EntityRef, Function, Module, Opcode,
        Operand, TypeKind, ValueId,
    },
};

use super::{
    graph::{Flow, Graph, Node},
    joins::{self, Effect},
    mask::Mask,
    rules::{Rule, Source},
    shape,
};
use crate::address_spaces::pointer_space;

/// The bits of a lane's number in the smallest wave.
const LANE_BITS: u32 = 5;
/// The most values of one expression that are looked at.
const MAX_TERMS: usize = 128;
/// Intrinsics whose result depends on the whole of each operand.
const ACCUMULATING: [&str; 8] = [
    "llvm.fma",
    "llvm.fmuladd",
    "llvm.maxnum",
    "llvm.minnum",
    "llvm.smax",
    "llvm.smin",
    "llvm.umax",
    "llvm.umin",
];
const MENDED_IN_23: [&str; 6] = [
    "llvm.amdgcn.ds.add.gs.reg.rtn",
    "llvm.amdgcn.ds.sub.gs.reg.rtn",
    "llvm.amdgcn.set.inactive.chain.arg",
    "llvm.amdgcn.set.inactive",
    "llvm.amdgcn.permlane64",
    "llvm.amdgcn.ds.atomic.barrier.arrive.rtn.b64",
];

pub struct Misjudged {
    pub value: ValueId,
    pub remedy: Remedy,
    /// What LLVM overlooks. `None` where the repair is only a precaution.
    pub reason: Option<Phrase>,
}

/// Which of LLVM's rules for ids may apply to a function once the back end has simplified it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Exposure {
    required_size: bool,
    short_rows: bool,
}

impl Exposure {
    /// For a callee, which the back end may yet inline into any of `functions`.
    pub fn of_callees<'m>(
        functions: impl IntoIterator<Item = &'m Function>,
        settings: &Settings,
    ) -> Self {
        let callers = functions.into_iter().take_while(|_| !settings.run_optimiser);
        callers.map(Self::of).fold(Self::default(), |all, each| Self {
            required_size: all.required_size || each.required_size,
            short_rows: all.short_rows || each.short_rows,
        })
    }

    /// That of one function, in a module whose callees have this one.
    pub(super) fn narrowed_to(self, function: &Function, settings: &Settings) -> Self {
        if !settings.run_optimiser && !function.calling_convention.is_entry() {
            self
        } else if !settings.optimises() || function.attributes.has("optnone") {
            Self::of(function)
        } else {
            Self::default()
        }
    }

    fn of(function: &Function) -> Self {
        Self {
            required_size: shape::required_size(function).is_some(),
            short_rows: shape::may_have_short_rows(function),
        }
    }
}

pub fn find(
    module: &Module,
    function: &Function,
    graph: &Graph,
    exposure: Exposure,
    cancel: &Cancel,
) -> Result<Vec<Misjudged>, Cancelled> {
    let mut search = Search {
        module,
        function,
        graph,
        cancel,
        known: Vec::new(),
        overlooked: Vec::new(),
        forward_joins: None,
        found: Vec::new(),
    };
    search.ids();
    search.ids_in_disguise(exposure);
    search.shuffles_of_arguments();
    let is_misjudged =
        |&id: &ValueId| graph.rules[id.index()] == Rule::Diverges(Source::MisjudgedIntrinsic);
    let sources: Vec<_> = function.values.keys().filter(is_misjudged).collect();
    if sources.is_empty() && graph.cycles.all.is_empty() {
        return Ok(search.found);
    }
    search.known = vec![false; graph.masks.len()];

    // The back end may yet inline a call or keep a stack slot in registers, and find it uniform.
    let is_lasting = |id: ValueId| match graph.rules[id.index()] {
        _ if id.as_u32() < function.argument_count => !function.attributes.has("alwaysinline"),
        rule => matches!(
            rule,
            Rule::WorkItemId(_)
                | Rule::Diverges(Source::Atomic | Source::Intrinsic | Source::Assembly)
        ),
    };
    for id in function.values.keys().filter(|&id| is_lasting(id)) {
        search.spread(id)?;
    }
    for id in sources {
        search.source(id)?;
    }
    for (id, rule) in function.values.keys().zip(&graph.rules) {
        if id.as_u32() < function.argument_count
            || matches!(rule, Rule::Diverges(_) | Rule::Summary(_))
        {
            search.spread(id)?;
        }
    }
    while let Some(phi) = search.overlooked.pop() {
        search.phi(phi)?;
    }
    search.uses_after_cycles();
    Ok(search.found)
}

struct Search<'a> {
    module: &'a Module,
    function: &'a Function,
    graph: &'a Graph,
    cancel: &'a Cancel,
    /// For each node, whether LLVM knows it to diverge once the repairs so far are made.
    known: Vec<bool>,
    /// Phis at the end of an edge that LLVM overlooks.
    overlooked: Vec<ValueId>,
    /// Each branch with the blocks where its paths meet without going round a cycle.
    forward_joins: Option<FxHashSet<(BlockId, BlockId)>>,
    found: Vec<Misjudged>,
}

impl Search<'_> {
    fn add(&mut self, value: ValueId, remedy: Remedy, reason: Phrase) {
        self.found.push(Misjudged { value, remedy, reason: Some(reason) });
    }

    /// LLVM has rules of its own for the ids of a function with `reqd_work_group_size`.
    fn ids(&mut self) {
        let Self { module, function, graph, .. } = *self;
        let Some(size @ [x, y, z]) = shape::required_size(function) else { return };
        if !x.is_power_of_two() && y * z > 1 {
            return;
        }
        let has_short_rows = shape::may_have_short_rows(function);
        let axis = |operand: Operand| match graph.rules[operand.value()?.index()] {
            Rule::WorkItemId(axis) => Some(axis),
            _ => None,
        };
        let is_x = |operand: Operand| match operand.value().map(|id| &function.values[id]) {
            Some(cast) if matches!(cast.opcode, Opcode::Cast(_)) => {
                axis(cast.operands[0]) == Some(0)
            }
            _ => axis(operand) == Some(0),
        };
        let fills_waves = x >= function.wave_size().unwrap_or(64).into();
        let mut rows: FxHashMap<ValueId, Vec<(ValueId, u32)>> = FxHashMap::default();
        for (id, value) in function.instructions() {
            for (&operand, index) in value.operands.iter().zip(0..) {
                if has_short_rows
                    && fills_waves
                    && axis(operand).is_some_and(|axis| axis > 0 && size[axis] > 1)
                {
                    rows.entry(operand.value().expect("an id is a value"))
                        .or_default()
                        .push((id, index));
                }
            }
            let Opcode::Binary(operation) = value.opcode else { continue };
            let Some(at) = (0..2).find(|&at| is_x(value.operands[at])) else { continue };
            let other = module.integer(value.operands[1 - at]);
            let may_drop_lanes = match operation {
                BinaryOp::And => other.is_none_or(|mask| mask.trailing_zeros() >= LANE_BITS),
                BinaryOp::LShr | BinaryOp::AShr => {
                    at == 0 && other.is_some_and(|shift| shift >= LANE_BITS.into())
                }
                _ => false,
            };
            let remedy = Remedy::HideOperand(at as u32);
            if may_drop_lanes && (graph.mask_of_use(id, 1 - at) & Mask::LANES).any() {
                self.add(id, remedy, say::mask_overlooked());
            } else if may_drop_lanes && has_short_rows {
                self.add(id, remedy, say::short_rows_overlooked());
            }
        }
        for (id, uses) in sorted(rows) {
            self.add(id, Remedy::HideResult(uses), say::short_rows_overlooked());
        }
    }

    /// Keeps those rules from the instructions that [`Self::ids`] cannot yet see them apply to.
    fn ids_in_disguise(&mut self, exposure: Exposure) {
        let Self { module, function, graph, .. } = *self;
        if !exposure.required_size {
            return;
        }
        let repaired: FxHashSet<_> = self.found.iter().map(|each| each.value).collect();
        let mut precaution =
            |value, remedy| self.found.push(Misjudged { value, remedy, reason: None });
        let mut ids: FxHashMap<ValueId, Vec<(ValueId, u32)>> = FxHashMap::default();
        for (id, value) in function.instructions() {
            for (operand, index) in value.operands.iter().zip(0..) {
                let is_id =
                    |used: &ValueId| matches!(graph.rules[used.index()], Rule::WorkItemId(_));
                if let Some(used) = operand.value().filter(is_id).filter(|_| exposure.short_rows) {
                    ids.entry(used).or_default().push((id, index));
                }
            }
            // Whichever operand is hidden, it is then neither the id nor a mask with known bits.
            if value.opcode == Opcode::Binary(BinaryOp::And)
                && module.types[value.ty].integer_bits().is_some_and(|bits| bits > LANE_BITS)
                && (0..2).all(|at| (graph.mask_of_use(id, at) & Mask::LANES).any())
                && !repaired.contains(&id)
            {
                precaution(id, Remedy::HideOperand(0));
            }
        }
        for (id, uses) in sorted(ids).into_iter().filter(|(id, _)| !repaired.contains(id)) {
            precaution(id, Remedy::HideResult(uses));
        }
    }

    /// LLVM 23 decides on `wave.shuffle` when an instruction among its operands is found to diverge.
    fn shuffles_of_arguments(&mut self) {
        let Self { module, function, graph, .. } = *self;
        let is_divergent_argument = |operand: &Operand| {
            operand.value().is_some_and(|id| {
                id.as_u32() < function.argument_count
                    && (graph.masks[id.index()] & Mask::LANES).any()
            })
        };
        for (id, value) in function.instructions().filter(|_| module.llvm_major >= 23) {
            if module.intrinsic(value) == Some("llvm.amdgcn.wave.shuffle")
                && value.call_arguments().iter().all(is_divergent_argument)
            {
                self.add(id, Remedy::HideOperand(0), say::operands_overlooked());
            }
        }
    }

    /// An instruction that gives lanes different results from uniform operands.
    fn source(&mut self, id: ValueId) -> Result<(), Cancelled> {
        let Self { module, function, graph, .. } = *self;
        let operands = &function.values[id].operands;
        let mut inputs = (0..operands.len()).flat_map(|operand| graph.inputs(id, operand));
        let name = module.intrinsic(&function.values[id]);
        let is_mended =
            module.oldest_faults >= 23 && name.is_some_and(|name| MENDED_IN_23.contains(&name));
        if !is_mended && !inputs.any(|node| self.known[node]) {
            let may_be_private = |&operand: &Operand| {
                let space = pointer_space(module, module.type_of(function, operand));
                matches!(space, Some(AddressSpace::PRIVATE | AddressSpace::FLAT))
            };
            match function.values[id].call_arguments().iter().position(may_be_private) {
                Some(address) => {
                    self.add(id, Remedy::HideOperand(address as u32), say::reads_private_memory())
                }
                None => self.add(id, Remedy::HideOperand(0), say::differs_by_lane()),
            }
        }
        self.spread(id)
    }

    fn phi(&mut self, id: ValueId) -> Result<(), Cancelled> {
        let Self { function, graph, .. } = *self;
        let Opcode::Phi(sources) = &function.values[id].opcode else { return Ok(()) };
        let mut incoming = function.values[id].operands.iter().zip(sources).zip(0..);
        let hidden = incoming.find(|((operand, source), _)| {
            graph.cfg.is_reachable(**source) && self.counts(id, **operand)
        });
        if let Some((_, index)) = hidden.filter(|_| !self.known[id.index()]) {
            self.add(id, Remedy::HideOperand(index), say::reached_from_different_iterations());
        }
        self.spread(id)
    }

    /// Whether LLVM counts an operand among the values that a phi chooses from.
    fn counts(&self, phi: ValueId, operand: Operand) -> bool {
        let constant = self.module.constant(operand);
        operand != Operand::Value(phi)
            && !matches!(constant, Some(ConstantKind::Undef | ConstantKind::Poison))
    }

    /// Each lane needs the value of its own last iteration. If instruction selection finds that a
    /// divergent value is uniform after all, it computes it in a scalar register and copies it. That
    /// register may then be folded into a use after the cycle.
    fn uses_after_cycles(&mut self) {
        let Self { module, function, graph, .. } = *self;
        let is_exit = |node| {
            matches!(graph.node(node), Some(Node::Effect(Effect::Exit(_)) | Node::AnyExit(_)))
        };
        let mut late: FxHashMap<ValueId, Vec<(ValueId, u32)>> = FxHashMap::default();
        for (user, value) in function.instructions() {
            for (operand, index) in value.operands.iter().zip(0..) {
                let Some(used) = operand.value().filter(|used| self.known[used.index()]) else {
                    continue;
                };
                if graph.inputs(user, index as usize).any(|node| self.known[node] && is_exit(node))
                {
                    late.entry(used).or_default().push((user, index));
                }
            }
        }
        for (value, uses) in sorted(late) {
            // A lane mask is merged lane by lane.
            let is_in_registers = !matches!(
                module.types[function.values[value].ty].kind,
                TypeKind::Int { bits: 1 } | TypeKind::Token | TypeKind::Other
            );
            if is_in_registers && !self.stays_divergent(value) && self.has_scalar_part(value) {
                self.found.push(Misjudged {
                    value,
                    remedy: Remedy::HideResult(uses),
                    reason: None,
                });
            }
        }
    }

    /// The operands that instruction selection sees together with a value. None for a value that
    /// it takes as given.
    fn terms(&self, id: ValueId) -> &[Operand] {
        let value = &self.function.values[id];
        match (&value.opcode, self.graph.rules[id.index()]) {
            (Opcode::Phi(_), _) if value.operands.len() > 1 => &[],
            (_, Rule::Operands | Rule::OperandsInWave) => &value.operands,
            _ => &[],
        }
    }

    /// Whether something divergent reaches a value through operations that discard none of it.
    /// The nearest terms come first, so that a long addend cannot hide the phi that it is added to.
    fn stays_divergent(&self, id: ValueId) -> bool {
        let mut found = vec![id];
        for visited in 0..MAX_TERMS {
            let Some(&id) = found.get(visited) else { break };
            let (value, terms) = (&self.function.values[id], self.terms(id));
            let kept = match value.opcode {
                _ if terms.is_empty() => return true,
                Opcode::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)
                | Opcode::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Float)
                | Opcode::Float { .. }
                | Opcode::Gep(_)
                | Opcode::Load(_)
                | Opcode::Phi(_) => terms,
                Opcode::Call(_)
                    if self
                        .module
                        .intrinsic(value)
                        .is_some_and(|name| ACCUMULATING.contains(&name)) =>
                {
                    terms
                }
                Opcode::Select => &terms[..1],
                _ => &[],
            };
            for term in kept.iter().filter_map(|term| term.value()) {
                if self.known[term.index()] && !found.contains(&term) {
                    found.push(term);
                }
            }
        }
        false
    }

    /// Whether a value is computed from a uniform one that may change with the iteration.
    fn has_scalar_part(&self, id: ValueId) -> bool {
        let (mut found, mut visited) = (vec![id], 0);
        while let Some(&id) = found.get(visited) {
            visited += 1;
            if !self.known[id.index()] || visited > MAX_TERMS {
                return true;
            }
            for term in self.terms(id).iter().filter_map(|term| term.value()) {
                let is_in_cycle =
                    self.graph.cycles.innermost(self.function.values[term].block).is_some();
                if is_in_cycle && !found.contains(&term) {
                    found.push(term);
                }
            }
        }
        false
    }

    fn spread(&mut self, from: ValueId) -> Result<(), Cancelled> {
        let graph = self.graph;
        let mut pending = vec![from.index()];
        while let Some(node) = pending.pop() {
            if self.known[node] || !(graph.masks[node] & Mask::LANES).any() {
                continue;
            }
            self.cancel.check()?;
            self.known[node] = true;
            for edge in graph.edges.get(node).iter().filter(|edge| edge.flow != Flow::BetweenWaves)
            {
                let target = edge.target as usize;
                match (graph.node(node), graph.node(target)) {
                    (_, Some(Node::Effect(Effect::Join(join)))) => {
                        let phis = graph.edges.get(target);
                        if phis.is_empty() || self.sees_join(node, join)? {
                            pending.push(target);
                        } else {
                            self.overlooked
                                .extend(phis.iter().map(|phi| ValueId::from_u32(phi.target)));
                        }
                    }
                    (Some(Node::Effect(Effect::Join(_) | Effect::LatchJoin(_))), None)
                        if !self.has_choice(ValueId::new(target)) =>
                    {
                        self.overlooked.push(ValueId::new(target));
                    }
                    _ => pending.push(target),
                }
            }
        }
        Ok(())
    }

    /// LLVM takes a phi of one value, itself and `undef` for that value. At the head of a cycle, it
    /// holds that value as it was in some earlier iteration.
    fn has_choice(&self, phi: ValueId) -> bool {
        let operands = &self.function.values[phi].operands;
        let mut counted = operands.iter().filter(|&&operand| self.counts(phi, operand));
        !operands.contains(&Operand::Value(phi))
            || counted.next().is_some_and(|first| counted.any(|other| other != first))
    }

    /// LLVM may miss a join after a cycle if one of its paths first goes round that cycle again.
    fn sees_join(&mut self, branch: usize, join: BlockId) -> Result<bool, Cancelled> {
        let Self { function, graph, .. } = *self;
        let Some(branch) = function.values.get(ValueId::new(branch)) else { return Ok(false) };
        let cycles = &graph.cycles;
        if cycles.innermost(branch.block).is_none_or(|cycle| cycles.contains(cycle, join)) {
            return Ok(true);
        }
        if self.forward_joins.is_none() {
            self.forward_joins = Some(forward_joins(function, &graph.cfg, self.cancel)?);
        }
        Ok(self.forward_joins.as_ref().is_some_and(|joins| joins.contains(&(branch.block, join))))
    }
}

fn forward_joins(
    function: &Function,
    cfg: &Cfg,
    cancel: &Cancel,
) -> Result<FxHashSet<(BlockId, BlockId)>, Cancelled> {
    let mut edges = Vec::new();
    for &block in cfg.reverse_post_order() {
        let onwards =
            cfg.successors(block).iter().filter(|&&next| cfg.rank(next) > cfg.rank(block));
        edges.extend(onwards.map(|&next| (block.index(), next)));
    }
    let successors = Lists::new(cfg.block_count(), &edges);
    let forward = Cfg::from_successors(cfg.block_count(), |block| successors.get(block.index()));
    let effects = joins::effects(function, &forward, &Cycles::new(&forward), cancel)?;
    let join = |(branch, effect)| match effect {
        Effect::Join(join) => Some((branch, join)),
        _ => None,
    };
    Ok(effects.into_iter().flatten().filter_map(join).collect())
}

fn sorted<T>(map: FxHashMap<ValueId, T>) -> Vec<(ValueId, T)> {
    let mut entries: Vec<_> = map.into_iter().collect();
    entries.sort_unstable_by_key(|(id, _)| *id);
    entries
}
