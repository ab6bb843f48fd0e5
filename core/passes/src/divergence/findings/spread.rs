//! How each divergent value is spread over the lanes of a wave, and by which way it came to be so.
//!
//! Divergence says that lanes *may* differ. This guesses whether a branch on the value will part
//! them often. It follows the same graph, so it too passes through joins, arguments and results.
//! Nothing but findings depends on it: where it errs, it should err towards silence.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    view::{
        AtomicOp, BinaryOp, CastOp, EntityRef, Function, FunctionId, MemoryEffects, Module, Opcode,
        Operand, TypeKind, Value, ValueId,
    },
};

use crate::divergence::{
    Divergence,
    explain::Place,
    graph::{Flow, Node},
    mask::Mask,
    rules::{Rule, Source},
};

/// A value has the greatest spread among its operands, unless its instruction changes that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Spread {
    /// It diverges for want of knowledge, and may well be a size or a counter.
    Unknown,
    /// It rises or falls with the work-item id, so a test of it parts only the wave at the edge.
    Index,
    /// It repeats within a wave, as `id & 1` and `id % 3` do.
    Pattern,
    /// It diverges for want of knowledge, but looks like data.
    LikelyData,
    /// Each lane has loaded, hashed or iterated its own.
    Data,
}

impl Spread {
    pub fn is_evident(self) -> bool {
        !matches!(self, Self::Unknown | Self::LikelyData)
    }
}

/// How a node got a spread. It refers only to earlier steps, so every chain ends.
#[derive(Clone, Copy)]
pub struct Step {
    pub place: Place,
    pub spread: Spread,
    /// Where the value came to have this spread.
    pub origin: Place,
    /// Whether the function has it from an argument, so that other callers need not see it.
    inherited: bool,
    previous: Option<u32>,
}

pub struct Spreads {
    steps: Vec<Step>,
    /// For each function and node, its last step.
    latest: Vec<Vec<Option<u32>>>,
}

impl Spreads {
    pub fn new(
        divergence: &Divergence,
        module: &Module,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let nodes =
            divergence.graphs.iter().map(|graph| graph.as_ref().map_or(0, |g| g.masks.len()));
        let latest = nodes.map(|count| vec![None; count]).collect();
        let mut search = Search {
            divergence,
            module,
            found: Self { steps: Vec::new(), latest },
            links: FxHashMap::default(),
            pending: VecDeque::new(),
        };
        for (id, _) in module.definitions() {
            cancel.check()?;
            search.start(id);
        }
        while let Some(step) = search.pending.pop_front() {
            cancel.check()?;
            search.follow(step);
        }
        Ok(search.found)
    }

    /// `None` for a value that is the same in a wave, in fact or in any ordinary launch.
    pub fn of(&self, function: FunctionId, value: ValueId) -> Option<&Step> {
        Some(&self.steps[self.latest[function.index()][value.index()]? as usize])
    }

    /// From `step` back to a source of divergence.
    pub fn trail<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Step> {
        std::iter::successors(Some(step), |step| Some(&self.steps[step.previous? as usize]))
    }
}

struct Search<'a> {
    divergence: &'a Divergence,
    module: &'a Module,
    found: Spreads,
    /// The edges that the graphs lack: into callees, out of them, and to loads that always diverge.
    links: FxHashMap<Place, Vec<Place>>,
    pending: VecDeque<u32>,
}

impl Search<'_> {
    fn start(&mut self, id: FunctionId) {
        let (function, graph) = (&self.module.functions[id], self.divergence.graph(id));
        for (value, each) in &function.values {
            if !self.divergence.is_divergent(id, value) {
                continue;
            }
            let place = (id, value.index());
            let spread = match graph.rules[value.index()] {
                // Whether a wave spans several rows depends on the launch.
                Rule::WorkItemId(1..) if function.required_work_group_size.is_none() => {
                    Some(Spread::Unknown)
                }
                Rule::WorkItemId(_) => Some(Spread::Index),
                Rule::Diverges(source) => of_source(self.module, function, each, source),
                _ if !matches!(each.opcode, Opcode::Argument(_)) => None,
                _ if function.calling_convention.is_shader() => Some(Spread::Data),
                _ => graph.culprits[value.index()].is_none().then_some(Spread::Unknown),
            };
            if let Some(spread) = spread {
                self.raise(Step { place, spread, origin: place, inherited: false, previous: None });
            }
            match (graph.rules[value.index()], &each.opcode) {
                (Rule::Diverges(_), Opcode::Load(_)) => self.link(id, each.operands[0], place),
                (Rule::Summary(callee), _) => {
                    let result = self.divergence.graph(callee).index(Node::Result);
                    self.links.entry((callee, result)).or_default().push(place);
                }
                _ => {}
            }
        }
        for &(call, callee) in &graph.calls {
            let passed = function.values[call].call_arguments();
            for (parameter, &operand) in self.module.functions[callee].arguments().zip(passed) {
                self.link(id, operand, (callee, parameter.index()));
            }
        }
    }

    fn link(&mut self, function: FunctionId, from: Operand, to: Place) {
        if let Some(from) =
            from.value().filter(|&from| self.divergence.is_divergent(function, from))
        {
            self.links.entry((function, from.index())).or_default().push(to);
        }
    }

    fn follow(&mut self, index: u32) {
        let step = self.found.steps[index as usize];
        let (id, node) = step.place;
        let graph = self.divergence.graph(id);
        let is_result = node == graph.index(Node::Result);
        if node == graph.index(Node::AnyBranch) || (is_result && step.inherited) {
            return;
        }
        for &edge in graph.edges.get(node) {
            let is_ignored = matches!(edge.flow, Flow::Argument(_))
                && !(self.divergence.carried(id, Mask::LANES, edge) & Mask::LANES).any();
            if !is_ignored {
                self.pass(index, (id, edge.target as usize));
            }
        }
        for target in self.links.get(&step.place).cloned().unwrap_or_default() {
            self.pass(index, target);
        }
    }

    fn pass(&mut self, index: u32, place: Place) {
        let (from, (id, node)) = (self.found.steps[index as usize], place);
        let (function, graph) = (&self.module.functions[id], self.divergence.graph(id));
        if !graph.holds(graph.masks[node] & Mask::LANES) {
            return;
        }
        let mut step = Step { place, previous: Some(index), ..from };
        if let Some(value) = function.values.get(ValueId::new(node)) {
            let cycle = graph.cycles.innermost(value.block);
            let in_header =
                cycle.is_some_and(|cycle| graph.cycles.all[cycle].header == value.block);
            let Some(spread) = transfer(self.module, function, value, in_header, from.spread)
            else {
                return;
            };
            step.inherited |= matches!(value.opcode, Opcode::Argument(_));
            if spread != from.spread {
                step = Step { spread, origin: place, inherited: false, ..step };
            }
        }
        self.raise(step);
    }

    fn raise(&mut self, step: Step) {
        let rank = |step: &Step| (step.spread, !step.inherited);
        let Spreads { steps, latest } = &mut self.found;
        let latest = &mut latest[step.place.0.index()][step.place.1];
        if latest.is_none_or(|old| rank(&steps[old as usize]) < rank(&step)) {
            *latest = Some(steps.len() as u32);
            self.pending.push_back(steps.len() as u32);
            steps.push(step);
        }
    }
}

fn of_source(
    module: &Module,
    function: &Function,
    value: &Value,
    source: Source,
) -> Option<Spread> {
    let callee = module.callee(value).map_or("", |callee| module.functions[callee].name());
    match (source, &value.opcode) {
        (Source::PrivateAddress, _) => None,
        (Source::PrivateLoad | Source::FlatLoad, Opcode::Load(_)) => {
            match base(function, value.operands[0]).map(|base| &base.opcode) {
                // A variable of unoptimised code, which could hold anything.
                Some(&Opcode::Alloca { element_size, .. })
                    if element_size == module.types[value.ty].size =>
                {
                    None
                }
                // A pointer that was kept in memory seldom leads to a lane's own stack.
                Some(Opcode::Load(_)) if source == Source::FlatLoad => None,
                _ => Some(Spread::Unknown),
            }
        }
        // A counter hands out places in a queue, which are then tested against its end.
        (_, Opcode::AtomicRmw(AtomicOp::Add | AtomicOp::UIncWrap, _)) => Some(Spread::Index),
        // Lanes repeat a compare-and-swap because they contend, and no order of the data helps.
        (_, Opcode::CmpXchg(_)) => None,
        (Source::Atomic, _) => Some(Spread::Data),
        _ if callee.starts_with("llvm.amdgcn.mbcnt.") => Some(Spread::Pattern),
        _ if callee.contains("get_local_id") || callee.contains("get_global_id") => {
            Some(Spread::Index)
        }
        (Source::UnknownCallee, _)
            if module.types[value.ty].kind == (TypeKind::Int { bits: 1 }) =>
        {
            Some(Spread::LikelyData)
        }
        _ => Some(Spread::Unknown),
    }
}

/// What a pointer is an offset from, within a few steps.
fn base(function: &Function, pointer: Operand) -> Option<&Value> {
    let value = |operand: Operand| Some(&function.values[operand.value()?]);
    let is_offset =
        |value: &Value| matches!(value.opcode, Opcode::Gep(_) | Opcode::Cast(CastOp::AddressSpace));
    std::iter::successors(value(pointer), |each| value(*each.operands.first()?))
        .take(8)
        .find(|value| !is_offset(value))
}

pub fn reads_memory(module: &Module, value: &Value) -> bool {
    match value.opcode {
        Opcode::Load(_) => true,
        Opcode::Call(call) => {
            call.effects.memory != MemoryEffects::NONE
                && module
                    .intrinsic(value)
                    .is_some_and(|name| name.contains(".load") || name.ends_with(".gather"))
        }
        _ => false,
    }
}

/// The spread that `value` gets from an operand.
fn transfer(
    module: &Module,
    function: &Function,
    value: &Value,
    in_header: bool,
    spread: Spread,
) -> Option<Spread> {
    use BinaryOp::{AShr, And, LShr, Mul, SDiv, SRem, UDiv, URem, Xor};
    use Spread::{Data, Index, LikelyData, Pattern, Unknown};
    let wave = || u64::from(function.wave_size().unwrap_or(64));
    let constant = || module.integer(value.operands[1]);
    let kind = module.types[value.ty].kind;
    let is_condition = kind == TypeKind::Int { bits: 1 };
    Some(match (&value.opcode, spread) {
        (_, Index | Pattern) if reads_memory(module, value) => Data,
        (Opcode::Float { .. }, Unknown) => LikelyData,
        (Opcode::Phi(_), Index | Pattern)
            if in_header && matches!(kind, TypeKind::Float { .. }) =>
        {
            Data
        }
        (Opcode::Phi(_), Pattern) if in_header && !is_condition && is_stirred(function, value) => {
            Data
        }
        (Opcode::Binary(Mul), Index | Pattern) if constant().is_some_and(is_hash_factor) => Data,
        // These number the wave, unless the work-group's rows are shorter than one. A longer shift is
        // half of a sign extension.
        (Opcode::Binary(LShr | AShr), Index | Pattern)
            if constant().is_some_and(|shift| (wave().ilog2().into()..16).contains(&shift)) =>
        {
            return None;
        }
        (Opcode::Binary(UDiv | SDiv), Index | Pattern)
            if constant().is_some_and(|divisor| divisor % wave() == 0) =>
        {
            return None;
        }
        (Opcode::Binary(And), Index | Pattern)
            if constant().is_some_and(|mask| mask % wave() == 0) =>
        {
            return None;
        }
        // A mask that keeps more than the lane's number, or only rounds down, leaves an index.
        (Opcode::Binary(And), Index) if constant().is_some_and(|mask| mask >= wave()) => Index,
        (Opcode::Binary(URem | SRem), Index) if constant().is_some_and(|by| by > wave()) => Index,
        (Opcode::Binary(And | Xor | URem | SRem), Index) if !is_condition => Pattern,
        (Opcode::Cast(CastOp::Trunc), Index) if module.types[value.ty].size == 1 => Pattern,
        _ => spread,
    })
}

/// Whether a loop's variable takes its next value by something other than a step.
fn is_stirred(function: &Function, phi: &Value) -> bool {
    let is_stirring = |opcode: &Opcode| {
        use BinaryOp::{SRem, URem, Xor};
        matches!(opcode, Opcode::Select | Opcode::Binary(Xor | URem | SRem))
    };
    phi.operands.len() == 2
        && phi.operands.iter().filter_map(|operand| operand.value()).any(|next| {
            let next = &function.values[next];
            next.block >= phi.block && is_stirring(&next.opcode)
        })
}

/// Odd, and too far from zero for a stride, whether it is of 32 or 64 bits.
fn is_hash_factor(factor: u64) -> bool {
    factor % 2 == 1 && (factor as i32).unsigned_abs() > 1 << 20
}
