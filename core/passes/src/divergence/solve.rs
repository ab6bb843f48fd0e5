//! The two fixpoints: masks along the graphs and up through results, then arguments downwards.

use std::collections::VecDeque;

use wavesmith_ir::{
    call_graph::{CallGraph, CallSite},
    cancel::{Cancel, Cancelled},
    view::{EntityRef, FunctionId, Module},
};

use super::{
    Divergence,
    graph::{Edge, Flow, Node},
    mask::Mask,
    rules::Rule,
};

impl Divergence {
    /// What `edge` carries to its target, when its source has `mask`.
    pub(super) fn carried(&self, function: FunctionId, mask: Mask, edge: Edge) -> Mask {
        match edge.flow {
            Flow::Whole => mask.opaque(),
            Flow::UnknownBits => mask & !Mask::KNOWN_BITS,
            Flow::BetweenWaves => mask & Mask::WAVES,
            Flow::Argument(index) => match self.graph(function).rules[edge.target as usize] {
                Rule::Summary(callee) => mask.opaque() & self.passed_on(callee, index.into()),
                _ => mask.opaque(),
            },
        }
    }

    /// The scopes in which the result of `callee` depends on an argument.
    fn passed_on(&self, callee: FunctionId, argument: usize) -> Mask {
        (self.graph(callee).result() & Mask::argument(argument)).halves()
    }
}

pub fn summarise(
    divergence: &mut Divergence,
    module: &Module,
    cancel: &Cancel,
) -> Result<(), Cancelled> {
    let mut sites = vec![Vec::new(); module.functions.len()];
    let mut pending = VecDeque::new();
    for (caller, _) in module.definitions() {
        let graph = divergence.graph(caller);
        for &(call, callee) in &graph.calls {
            if graph.rules[call.index()] == Rule::Summary(callee) {
                sites[callee.index()].push(CallSite { caller, call });
            }
        }
    }
    for (id, _) in module.definitions() {
        let seeds = divergence.graph(id).masks.iter().enumerate().filter(|(_, mask)| mask.any());
        pending.extend(seeds.map(|(node, _)| (id, node)));
        while let Some((function, node)) = pending.pop_front() {
            cancel.check()?;
            let mut raise = |divergence: &mut Divergence, function, node: usize, more: Mask| {
                let mask = &mut divergence.graph_mut(function).masks[node];
                if (more & !*mask).any() {
                    *mask = *mask | more;
                    pending.push_back((function, node));
                }
            };
            let graph = divergence.graph(function);
            let (mask, is_result) = (graph.masks[node], node == graph.index(Node::Result));
            for index in 0..graph.edges.get(node).len() {
                let edge = divergence.graph(function).edges.get(node)[index];
                let more = divergence.carried(function, mask, edge);
                raise(divergence, function, edge.target as usize, more);
            }
            if !is_result {
                continue;
            }
            for &CallSite { caller, call } in &sites[function.index()] {
                let more = module.functions[function].arguments().map(|argument| {
                    divergence.graph(caller).mask_of_use(call, argument.index())
                        & divergence.passed_on(function, argument.index())
                });
                let more = more.fold(mask & Mask::SOURCE, |all, one| all | one);
                raise(divergence, caller, call.index(), more);
            }
        }
    }
    Ok(())
}

pub fn bind_arguments(
    divergence: &mut Divergence,
    module: &Module,
    calls: &CallGraph,
    cancel: &Cancel,
) -> Result<(), Cancelled> {
    let mut pending = VecDeque::new();
    let mut queued = vec![true; module.functions.len()];
    for (id, _) in module.definitions() {
        if calls.has_unknown_callers(module, id) || calls.callers(id).is_empty() {
            divergence.graph_mut(id).actual = Mask::ALL;
        }
        pending.push_back(id);
    }
    while let Some(caller) = pending.pop_front() {
        queued[caller.index()] = false;
        for index in 0..divergence.graph(caller).calls.len() {
            cancel.check()?;
            let (call, callee) = divergence.graph(caller).calls[index];
            if !calls.counts_as_caller(caller, callee) {
                continue;
            }
            for argument in module.functions[callee].arguments().map(|id| id.index()) {
                let graph = divergence.graph(caller);
                let passed = graph.mask_of_use(call, argument) & graph.actual;
                if !graph.holds(passed) {
                    continue;
                }
                let graph = divergence.graph_mut(callee);
                let more = passed.halves() & Mask::argument(argument) & !graph.actual;
                graph.actual = graph.actual | more;
                if (more & Mask::LANES).any() {
                    graph.culprits[argument] = Some(CallSite { caller, call });
                }
                if more.any() && !std::mem::replace(&mut queued[callee.index()], true) {
                    pending.push_back(callee);
                }
            }
        }
    }
    Ok(())
}
