//! Says why a value diverges. Nothing here runs until somebody asks.

use std::collections::VecDeque;

use wavesmith_ir::{
    Local, Phrase,
    call_graph::CallSite,
    fact::{Fact, FactKind, Topic},
    say,
    source_terms::{self, CHAIN_FACTOR},
    view::{EntityRef, FunctionId, Module, ValueId},
};

use super::{
    Divergence,
    graph::{Flow, Node},
    joins::Effect,
    mask::Mask,
    rules::{Rule, Source},
};

/// A longer chain keeps this many of its nearest causes, and its origin.
const MAX_CAUSES: usize = 12;
/// The most functions that are searched for the origin.
const MAX_FUNCTIONS: usize = 32;

#[derive(Clone, Copy)]
pub struct Cause {
    /// The node that made this one diverge, or itself if the reason is not in the function.
    nearest: u32,
    /// Where following `nearest` ends.
    origin: u32,
}

/// A node of a function's graph.
pub type Place = (FunctionId, usize);

pub struct Explainer<'a> {
    divergence: &'a Divergence,
    module: &'a Module,
}

impl<'a> Explainer<'a> {
    pub fn new(divergence: &'a Divergence, module: &'a Module) -> Self {
        Self { divergence, module }
    }

    pub fn facts(&self, id: FunctionId, with_values: bool) -> Vec<Fact> {
        let function = &self.module.functions[id];
        let mut facts = Vec::new();
        for (value, each) in &function.values {
            if !self.divergence.is_divergent(id, value) {
                continue;
            }
            let mut add = |kind, subject, causes| {
                let location = self.module.place(each.position);
                facts.push(Fact {
                    kind,
                    subject: Topic::Name(subject),
                    causes,
                    location,
                    sources: Vec::new(),
                });
            };
            if let Some(name) = with_values.then(|| function.value_name(value)).flatten() {
                add(FactKind::DivergentValue, name, self.nearest((id, value.index())));
            }
            if function.blocks[each.block].terminator() == value {
                add(
                    FactKind::DivergentBranch,
                    function.block_name(each.block),
                    self.chain(id, value),
                );
            }
        }
        facts
    }

    /// The causes of a divergent branch, nearest first.
    pub fn chain(&self, function: FunctionId, branch: ValueId) -> Vec<Phrase> {
        let links = self.follow((function, branch.index()), self.room(function, MAX_CAUSES));
        links.into_iter().map(|it| it.within(self.name(function))).collect()
    }

    /// The same for any value, by the names of the IR.
    pub fn chain_in_ir(&self, function: FunctionId, value: ValueId) -> Vec<Phrase> {
        let links = self.follow((function, value.index()), MAX_CAUSES);
        links.into_iter().map(|it| it.in_ir().within(self.name(function))).collect()
    }

    /// The most links of a chain that should end up with about `links`.
    pub fn room(&self, function: FunctionId, links: usize) -> usize {
        self.module.functions[function].position.map_or(links, |_| CHAIN_FACTOR * links)
    }

    fn follow(&self, mut place: Place, most: usize) -> Vec<Phrase> {
        let mut chain = Vec::new();
        while chain.len() < most {
            chain.extend(self.describe(place, self.nearest_value(place)));
            let Some(next) = self.previous(place) else {
                chain.push(self.source(place));
                return chain;
            };
            place = next;
        }
        chain.push(say::gap());
        chain.extend(self.origin(place).map(|origin| self.source(origin)));
        chain
    }

    /// Whether the branch diverges for a reason that is in the program, such as a work-item id,
    /// and not for want of knowing what is in memory or what other code does.
    pub fn is_evident(&self, function: FunctionId, branch: ValueId) -> bool {
        self.origin((function, branch.index())).is_some_and(|(id, node)| {
            let is_input = node < self.module.functions[id].argument_count as usize
                && self.module.functions[id].calling_convention.is_shader();
            is_input
                || self.divergence.graph(id).rules.get(node).is_some_and(|rule| rule.is_evident())
        })
    }

    fn origin(&self, mut place: Place) -> Option<Place> {
        for _ in 0..MAX_FUNCTIONS {
            place.1 = self.causes(place.0)[place.1]?.origin as usize;
            match self.previous(place) {
                Some(next) => place = next,
                None => return Some(place),
            }
        }
        None
    }

    fn nearest(&self, mut place: Place) -> Vec<Phrase> {
        let function = place.0;
        for _ in 0..MAX_CAUSES {
            let Some(next) = self.previous(place) else { break };
            place = next;
            match self.describe(place, self.nearest_value(place)).map(Phrase::in_ir) {
                Some(text) if place.0 == function || place.1 >= self.value_count(place.0) => {
                    return vec![text.within(self.name(function))];
                }
                Some(text) => return vec![say::found_in(&text, self.name(place.0))],
                None => {}
            }
        }
        vec![self.source(place)]
    }

    fn value_count(&self, function: FunctionId) -> usize {
        self.module.functions[function].values.len()
    }

    fn name(&self, function: FunctionId) -> &'a str {
        self.module.functions[function].name()
    }

    fn previous(&self, (function, node): Place) -> Option<Place> {
        let nearest = self.causes(function)[node]?.nearest as usize;
        if nearest != node {
            return Some((function, nearest));
        }
        let graph = self.divergence.graph(function);
        if let Some(&Rule::Summary(callee)) = graph.rules.get(node) {
            return Some((callee, self.divergence.graph(callee).index(Node::Result)));
        }
        let CallSite { caller, call } = (*graph.culprits.get(node)?)?;
        let graph = self.divergence.graph(caller);
        let diverges = |&input: &usize| graph.holds(graph.masks[input] & Mask::LANES);
        Some((caller, graph.inputs(call, node).find(diverges)?))
    }

    /// A breadth-first search gives the shortest chains. The function's own sources go first, so
    /// that a result which diverges for every caller is not blamed on one of them.
    fn causes(&self, function: FunctionId) -> &'a [Option<Cause>] {
        let (divergence, graph) = (self.divergence, self.divergence.graph(function));
        graph.causes.get_or_init(|| {
            let diverges = |mask: Mask| graph.holds(mask & Mask::LANES);
            let is_source = |&node: &usize| match graph.rules[node] {
                Rule::Diverges(_) | Rule::WorkItemId(_) => true,
                Rule::Summary(callee) => diverges(divergence.graph(callee).result() & Mask::SOURCE),
                _ => false,
            };
            let (evident, others): (Vec<_>, Vec<_>) = (0..graph.rules.len())
                .filter(is_source)
                .partition(|&node| graph.rules[node].is_evident());
            let (calls, doubtful) =
                others.into_iter().partition(|&node| matches!(graph.rules[node], Rule::Summary(_)));
            let mut causes = vec![None::<Cause>; graph.masks.len()];
            for roots in [evident, calls, doubtful, (0..graph.culprits.len()).collect()] {
                let mut pending: VecDeque<_> = roots
                    .into_iter()
                    .filter(|&root| causes[root].is_none() && diverges(graph.masks[root]))
                    .collect();
                for &root in &pending {
                    causes[root] = Some(Cause { nearest: root as u32, origin: root as u32 });
                }
                while let Some(node) = pending.pop_front() {
                    let mask = graph.masks[node];
                    for &edge in graph.edges.get(node) {
                        let target = edge.target as usize;
                        let keeps_bits = edge.flow == Flow::UnknownBits
                            && (mask & graph.masks[target] & Mask::KNOWN_BITS).any();
                        if causes[target].is_none()
                            && (keeps_bits || diverges(divergence.carried(function, mask, edge)))
                        {
                            let nearest = node as u32;
                            causes[target] = causes[node].map(|cause| Cause { nearest, ..cause });
                            pending.push_back(target);
                        }
                    }
                }
            }
            causes
        })
    }

    fn nearest_value(&self, (function, node): Place) -> Option<ValueId> {
        self.causes(function)[node].map(|cause| ValueId::from_u32(cause.nearest))
    }

    /// `None` for a node that its neighbours in the chain speak for. `cause` is the next of them.
    pub fn describe(&self, (id, index): Place, cause: Option<ValueId>) -> Option<Phrase> {
        let (function, graph) = (&self.module.functions[id], self.divergence.graph(id));
        let block = |block| Local::block(self.module, id, block);
        let header = |cycle| block(graph.cycles.all[cycle].header);
        let Some(node) = graph.node(index) else {
            if index < graph.culprits.len() {
                return Some(source_terms::argument(self.module, id, index));
            }
            let value = ValueId::new(index);
            return function.values[value]
                .has_result
                .then(|| say::value(Local::value(self.module, id, value)));
        };
        let branch = || match cause.filter(|&branch| function.values.is_valid(branch)) {
            Some(branch) => say::branch(Local::block_of(self.module, id, branch)),
            None => say::some_branch(),
        };
        Some(match node {
            Node::Result => say::result(self.name(id)),
            Node::AnyBranch => say::tangled_flow(branch()),
            Node::AnyExit(_) => return None,
            Node::Effect(Effect::Join(join)) => say::paths_meet(branch(), block(join)),
            Node::Effect(Effect::LatchJoin(cycle)) => say::paths_meet(branch(), header(cycle)),
            Node::Effect(Effect::ReturnJoin) => say::paths_return_apart(branch()),
            Node::Effect(Effect::Exit(cycle)) => say::lanes_leave_cycle(header(cycle)),
            Node::Effect(Effect::Scramble(cycle)) => {
                say::splits_irreducible_cycle(branch(), header(cycle))
            }
        })
    }

    /// The reason at the end of a chain.
    pub fn source(&self, (id, node): Place) -> Phrase {
        let function = &self.module.functions[id];
        let value = function.values.get(ValueId::new(node));
        let callee = || {
            let callee = value.and_then(|value| self.module.callee(value))?;
            Some(match &self.module.functions[callee].intrinsic {
                Some(name) => say::intrinsic(name.trim_start_matches("llvm.amdgcn.")),
                None => say::call_of_unknown_body(self.name(callee)),
            })
        };
        let what = match self.divergence.graph(id).rules.get(node) {
            _ if self.divergence.assumed => return say::assumed_divergent(),
            _ if node < function.argument_count as usize => {
                return match function.calling_convention.is_shader() {
                    true => say::own_input(self.name(id)),
                    false => say::any_caller(self.name(id)),
                };
            }
            Some(&Rule::WorkItemId(axis)) => {
                let letter = ["x", "y", "z"][axis];
                say::work_item_id(format!("workitem.id.{letter}"), letter, axis)
            }
            Some(Rule::Diverges(Source::PrivateLoad)) => say::private_load(),
            Some(Rule::Diverges(Source::FlatLoad)) => say::flat_load(),
            Some(Rule::Diverges(Source::Atomic)) => say::atomic_operation(),
            Some(Rule::Diverges(Source::Assembly)) => say::vector_assembly(),
            Some(Rule::Diverges(Source::PrivateAddress)) => say::private_address(),
            Some(Rule::Diverges(Source::UnknownCallee)) => {
                callee().unwrap_or_else(say::indirect_call)
            }
            _ => callee().unwrap_or_else(say::unknown_instruction),
        };
        say::diverges_from(&what, self.name(id))
    }
}
