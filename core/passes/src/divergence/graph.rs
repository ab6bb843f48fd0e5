//! The graph of one function: an edge says that where its source varies, its target may.

use std::sync::OnceLock;

use wavesmith_ir::{
    call_graph::{CallSite, direct_callee},
    cancel::{Cancel, Cancelled},
    cfg::{Cfg, Lists},
    cycles::{CycleId, Cycles},
    view::{BlockId, ConstantKind, EntityRef, FunctionId, Opcode, Operand, Value, ValueId},
};

use super::{
    Purpose,
    bits::{self, Bits},
    constraints::scalar_inputs,
    explain::Cause,
    joins::{self, Effect},
    mask::Mask,
    rules::{Context, Rule},
    shape::Shape,
};

/// A use that leaves more cycles than this depends on all those around the definition.
const MAX_CYCLES_LEFT: usize = 16;

/// The nodes that follow the values.
#[derive(Clone, Copy, Debug)]
pub enum Node {
    Result,
    /// Any branch at all, where joins were too costly to find.
    AnyBranch,
    Effect(Effect),
    /// The exit of a cycle or of any around it.
    AnyExit(CycleId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Whole,
    /// The target accounts for the source's known bits by itself.
    UnknownBits,
    /// The target is uniform in a wave regardless.
    BetweenWaves,
    /// The target is a call: it varies if the callee's result depends on this argument.
    Argument(u8),
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: u32,
    pub flow: Flow,
}

pub struct Graph {
    pub cfg: Cfg,
    pub cycles: Cycles,
    pub edges: Lists<Edge>,
    /// For each value.
    pub rules: Vec<Rule>,
    /// For each node.
    pub masks: Vec<Mask>,
    /// The calls of functions that have a body.
    pub calls: Vec<(ValueId, FunctionId)>,
    /// The reasons that do hold, under some caller.
    pub actual: Mask,
    /// For each argument, the first call that was found to pass it a divergent value.
    pub culprits: Vec<Option<CallSite>>,
    /// For each node, the one that made it diverge. Found when first asked for.
    pub causes: OnceLock<Vec<Option<Cause>>>,
    pub single_lane: bool,
    /// For each value: its block, and the values among its operands.
    blocks: Vec<BlockId>,
    operand_starts: Vec<u32>,
    operands: Vec<Option<ValueId>>,
}

impl Graph {
    pub fn new(context: &Context, shape: Shape, cancel: &Cancel) -> Result<Self, Cancelled> {
        let function = context.function;
        let cfg = Cfg::new(function);
        let cycles = Cycles::new(&cfg);
        let values = function.values.len();
        let nodes = values + 3 + function.blocks.len() + 4 * cycles.all.len();
        let (mut operand_starts, mut operands) = (Vec::with_capacity(values), Vec::new());
        for value in function.values.values() {
            operand_starts.push(operands.len() as u32);
            operands.extend(value.operands.iter().map(|operand| operand.value()));
        }
        let graph = Self {
            cfg,
            cycles,
            edges: Lists::new(0, &[]),
            rules: vec![Rule::Operands; values],
            masks: vec![Mask::NONE; nodes],
            calls: Vec::new(),
            actual: Mask::SOURCE | Mask::KNOWN_BITS,
            culprits: vec![None; function.argument_count as usize],
            causes: OnceLock::new(),
            // Whole-wave code runs the other lanes too.
            single_lane: shape.is_single_lane()
                && !context.table.assume_divergent
                && context.table.purpose == Purpose::Report,
            blocks: function.values.values().map(|value| value.block).collect(),
            operand_starts,
            operands,
        };
        let edges = Vec::with_capacity(graph.operands.len());
        let mut builder =
            Builder { context, shape, graph, edges, bits: vec![Bits::OPAQUE; values] };
        builder.arguments();
        let cfg = &builder.graph.cfg;
        let mut order = cfg.reverse_post_order().to_vec();
        order.extend(function.blocks.keys().filter(|&block| !cfg.is_reachable(block)));
        for block in order {
            cancel.check()?;
            function.blocks[block].instructions().for_each(|value| builder.instruction(value));
        }
        builder.control(cancel)?;
        Ok(Self { edges: Lists::new(nodes, &builder.edges), ..builder.graph })
    }

    pub fn holds(&self, reasons: Mask) -> bool {
        !self.single_lane && (reasons & self.actual).any()
    }

    pub fn index(&self, node: Node) -> usize {
        let of_cycle = |cycle: CycleId| 3 + self.cfg.block_count() + 4 * cycle.index();
        self.rules.len()
            + match node {
                Node::Result => 0,
                Node::AnyBranch => 1,
                Node::Effect(Effect::ReturnJoin) => 2,
                Node::Effect(Effect::Join(block)) => 3 + block.index(),
                Node::Effect(Effect::LatchJoin(cycle)) => of_cycle(cycle),
                Node::Effect(Effect::Exit(cycle)) => of_cycle(cycle) + 1,
                Node::Effect(Effect::Scramble(cycle)) => of_cycle(cycle) + 2,
                Node::AnyExit(cycle) => of_cycle(cycle) + 3,
            }
    }

    /// The inverse of [`Self::index`]. `None` for a value.
    pub fn node(&self, index: usize) -> Option<Node> {
        let index = index.checked_sub(self.rules.len())?;
        Some(match (index, index.checked_sub(3 + self.cfg.block_count())) {
            (0, _) => Node::Result,
            (1, _) => Node::AnyBranch,
            (2, _) => Node::Effect(Effect::ReturnJoin),
            (_, None) => Node::Effect(Effect::Join(BlockId::new(index - 3))),
            (_, Some(rest)) => match (CycleId::new(rest / 4), rest % 4) {
                (cycle, 0) => Node::Effect(Effect::LatchJoin(cycle)),
                (cycle, 1) => Node::Effect(Effect::Exit(cycle)),
                (cycle, 2) => Node::Effect(Effect::Scramble(cycle)),
                (cycle, _) => Node::AnyExit(cycle),
            },
        })
    }

    pub fn result(&self) -> Mask {
        self.masks[self.index(Node::Result)]
    }

    pub fn mask_of_use(&self, user: ValueId, operand: usize) -> Mask {
        self.inputs(user, operand).fold(Mask::NONE, |mask, node| mask | self.masks[node].opaque())
    }

    /// The nodes that a use depends on: the value, then the exits of the cycles that it outlives.
    pub fn inputs(&self, user: ValueId, operand: usize) -> impl Iterator<Item = usize> {
        let value = self.operands[self.operand_starts[user.index()] as usize + operand];
        let cycle_of = |value: ValueId| self.cycles.innermost(self.blocks[value.index()]);
        let left = self.cycles.left(value.and_then(cycle_of), cycle_of(user));
        let exits = left.take(MAX_CYCLES_LEFT + 1).enumerate().map(|(count, cycle)| match count {
            MAX_CYCLES_LEFT => self.index(Node::AnyExit(cycle)),
            _ => self.index(Node::Effect(Effect::Exit(cycle))),
        });
        // Under another header, an irreducible cycle may have an inner one between the two blocks.
        let scramble = value
            .filter(|value| self.blocks[value.index()] != self.blocks[user.index()])
            .and_then(cycle_of)
            .filter(|&cycle| self.cycles.all[cycle].in_irreducible)
            .map(|cycle| self.index(Node::Effect(Effect::Scramble(cycle))));
        value.map(ValueId::index).into_iter().chain(exits).chain(scramble)
    }
}

struct Builder<'a> {
    context: &'a Context<'a>,
    shape: Shape,
    graph: Graph,
    edges: Vec<(usize, Edge)>,
    bits: Vec<Bits>,
}

impl Builder<'_> {
    fn arguments(&mut self) {
        let function = self.context.function;
        let convention = function.calling_convention;
        for id in function.arguments() {
            let Opcode::Argument(argument) = function.values[id].opcode else { continue };
            let scalar = argument.in_register || (argument.by_value && convention.is_graphics());
            let own = Mask::argument(id.index());
            self.graph.masks[id.index()] = match () {
                () if self.context.table.assume_divergent => Mask::SOURCE,
                () if convention.is_kernel() => Mask::NONE,
                () if scalar => own & Mask::WAVES,
                // It points to the callee's own copy, whatever the caller passed.
                () if argument.by_value => Mask::SOURCE,
                () => own,
            };
        }
    }

    fn instruction(&mut self, id: ValueId) {
        let Context { module, function, .. } = *self.context;
        let value = &function.values[id];
        let callee = direct_callee(module, value);
        if let Some(callee) = callee.filter(|&callee| module.functions[callee].is_defined()) {
            self.graph.calls.push((id, callee));
        }
        if value.opcode == Opcode::Return && !value.operands.is_empty() {
            return self.operand(id, 0, self.graph.index(Node::Result), Flow::Whole);
        }
        let block = &function.blocks[value.block];
        if !(value.has_result || block.terminator() == id && block.successors.len() > 1) {
            return;
        }
        let rule = match self.context.reduced.is_some_and(|reduced| reduced.contains(id)) {
            true => Rule::WaveUniform,
            false => self.context.rule(value),
        };
        let between_waves = Mask::SOURCE & Mask::WAVES;
        let (mut seed, mut flow) = (Mask::NONE, Flow::Whole);
        match rule {
            Rule::Diverges(_) => seed = Mask::SOURCE,
            Rule::OperandsInWave => seed = between_waves,
            Rule::WaveUniform => (seed, flow) = (between_waves, Flow::BetweenWaves),
            Rule::WorkItemId(axis) => {
                self.bits[id.index()] = self.shape.0[axis];
                if self.shape.0[axis].ones != 0 {
                    seed = between_waves;
                }
            }
            Rule::Operands => {
                if let Some(bits) = bits::of(module, function, value, &self.bits) {
                    (self.bits[id.index()], flow) = (bits, Flow::UnknownBits);
                }
            }
            Rule::Summary(_) => {}
        }
        if self.bits[id.index()].varying != 0 {
            seed = seed | Mask::KNOWN_BITS;
        }
        (self.graph.rules[id.index()], self.graph.masks[id.index()]) = (rule, seed);
        match (&value.opcode, rule) {
            (_, Rule::Diverges(_)) => return,
            (Opcode::Phi(sources), _) => self.phi(id, value, sources),
            (_, Rule::Summary(_)) => {
                for index in 0..value.call_arguments().len() {
                    let flow = Flow::Argument(u8::try_from(index).unwrap_or(u8::MAX));
                    self.operand(id, index, id.index(), flow);
                }
            }
            _ => (0..value.operands.len()).for_each(|at| self.operand(id, at, id.index(), flow)),
        }
        if rule == Rule::WaveUniform && self.context.is_for_transform() {
            // Assembly runs once for each value of its scalar operands, with a result for each.
            let is_part = matches!(value.opcode, Opcode::ExtractValue(_));
            let call = is_part.then(|| value.operands[0].value()).flatten().unwrap_or(id);
            for (index, _) in scalar_inputs(module, function, &function.values[call]) {
                self.operand(call, index as usize, id.index(), Flow::Whole);
            }
        }
        let cycles = &self.graph.cycles;
        let cycle = cycles.innermost(value.block).filter(|&cycle| cycles.all[cycle].in_irreducible);
        if let Some(cycle) = cycle.filter(|_| value.has_result && flow != Flow::BetweenWaves) {
            self.link(Node::Effect(Effect::Scramble(cycle)), id.index());
        }
    }

    fn operand(&mut self, user: ValueId, operand: usize, target: usize, flow: Flow) {
        let edge = Edge { target: target as u32, flow };
        self.edges.extend(self.graph.inputs(user, operand).map(|source| (source, edge)));
    }

    fn link(&mut self, source: Node, target: usize) {
        let edge = Edge { target: target as u32, flow: Flow::Whole };
        self.edges.push((self.graph.index(source), edge));
    }

    fn phi(&mut self, id: ValueId, value: &Value, sources: &[BlockId]) {
        for (index, &source) in sources.iter().enumerate() {
            if self.graph.cfg.is_reachable(source) {
                self.operand(id, index, id.index(), Flow::Whole);
            }
        }
        let Graph { cfg, cycles, blocks, .. } = &self.graph;
        let incoming = || {
            let pairs = sources.iter().copied().zip(value.operands.iter().copied());
            pairs.filter(|&(source, _)| cfg.is_reachable(source))
        };
        let headed =
            cycles.innermost(value.block).filter(|&cycle| cycles.all[cycle].header == value.block);
        let is_inside = |block| headed.is_some_and(|cycle| cycles.contains(cycle, block));
        // An undefined value may be taken to equal the others, and so may the phi's own last value
        // unless they change from one iteration to the next.
        let changes = incoming()
            .filter_map(|(_, operand)| operand.value())
            .any(|operand| operand != id && is_inside(blocks[operand.index()]));
        let matters = |&operand: &Operand| {
            let constant = self.context.module.constant(operand);
            let is_undefined = matches!(constant, Some(ConstantKind::Undef | ConstantKind::Poison));
            (!is_undefined || self.context.is_for_transform())
                && (changes || operand != Operand::Value(id))
        };
        if !differ(incoming().map(|(_, operand)| operand).filter(matters)) {
            return;
        }
        let [forward, back] = [false, true].map(|back| {
            differ(incoming().filter(|&(source, _)| is_inside(source) == back).map(|pair| pair.1))
        });
        if forward {
            self.link(Node::Effect(Effect::Join(value.block)), id.index());
        }
        if let Some(cycle) = headed.filter(|_| back) {
            self.link(Node::Effect(Effect::LatchJoin(cycle)), id.index());
        }
    }

    fn control(&mut self, cancel: &Cancel) -> Result<(), Cancelled> {
        let (function, graph) = (self.context.function, &self.graph);
        let effect = |effect| graph.index(Node::Effect(effect));
        let terminator = |block: BlockId| function.blocks[block].terminator();
        let mut link = |source: usize, target: usize| {
            self.edges.push((source, Edge { target: target as u32, flow: Flow::Whole }));
        };
        let returns = function.blocks.keys().map(|block| &function.values[terminator(block)]);
        let returns = returns.filter(|value| value.opcode == Opcode::Return);
        if differ(returns.filter_map(|value| value.operands.first().copied())) {
            link(effect(Effect::ReturnJoin), graph.index(Node::Result));
        }
        for (id, cycle) in &graph.cycles.all {
            link(effect(Effect::Scramble(id)), effect(Effect::Exit(id)));
            link(effect(Effect::Exit(id)), graph.index(Node::AnyExit(id)));
            if let Some(parent) = cycle.parent {
                link(graph.index(Node::AnyExit(parent)), graph.index(Node::AnyExit(id)));
                link(effect(Effect::Scramble(parent)), effect(Effect::Scramble(id)));
            }
        }
        if let Some(effects) = joins::effects(function, &graph.cfg, &graph.cycles, cancel)? {
            for (branch, what) in effects {
                link(terminator(branch).index(), effect(what));
            }
            return Ok(());
        }
        let any = graph.index(Node::AnyBranch);
        link(any, effect(Effect::ReturnJoin));
        for &block in graph.cfg.reverse_post_order() {
            link(terminator(block).index(), any);
            link(any, effect(Effect::Join(block)));
        }
        for (id, cycle) in &graph.cycles.all {
            link(any, effect(Effect::LatchJoin(id)));
            link(
                any,
                effect(if cycle.irreducible { Effect::Scramble(id) } else { Effect::Exit(id) }),
            );
        }
        Ok(())
    }
}

fn differ(mut operands: impl Iterator<Item = Operand>) -> bool {
    operands.next().is_some_and(|first| operands.any(|other| other != first))
}
