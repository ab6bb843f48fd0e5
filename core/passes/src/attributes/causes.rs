//! Finds, on demand, the function that a fact comes from and the calls that carry it.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use rustc_hash::FxHashMap;
use wavesmith_ir::{Phrase, diagnostic::excerpt, say};

use super::{Solution, attribute::State, table::Listed};
use crate::{
    solver::Lattice,
    summary::{FunctionSummary, ModuleSummary},
};

/// The most calls that a chain of causes spells out.
const MAX_STEPS: usize = 6;

/// One search serves every function, so that explaining a whole module stays linear.
#[derive(Default)]
pub(super) struct Trails(Mutex<FxHashMap<(&'static str, usize, Level), Trail>>);

type Trail = Arc<[Option<Step>]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Level {
    Known,
    Assumed,
}

#[derive(Clone, Copy)]
struct Step {
    /// The neighbour that the value came from.
    via: u32,
    origin: u32,
    distance: u32,
}

impl Solution {
    /// The calls between `node` and the origin of its value, nearest first, then what the origin does.
    pub(super) fn causes<A: Listed>(
        &self,
        summary: &ModuleSummary,
        node: u32,
        aspect: usize,
        level: Level,
    ) -> Vec<Phrase> {
        let trail = self.trail::<A>(summary, aspect, level);
        let Some(first) = trail[node as usize] else { return Vec::new() };
        let mut causes = Vec::new();
        let mut at = node;
        while let Some(step) = trail[at as usize].filter(|step| step.distance > 0) {
            let (near, far) = (self.label(summary, at), self.label(summary, step.via));
            let link = |far: Phrase| {
                if A::UPWARD {
                    say::calls_function(&near, far)
                } else {
                    say::is_called_by(&near, far)
                }
            };
            if causes.len() == MAX_STEPS && step.distance > 1 {
                let (origin, more) = (self.label(summary, step.origin), step.distance - 1);
                causes.push(say::through_more_calls(link(origin), more));
                break;
            }
            causes.push(link(far));
            at = step.via;
        }
        let deed = deed::<A>(self.function(summary, first.origin), aspect, level);
        causes.push(say::does(self.label(summary, first.origin), &deed));
        causes
    }

    /// The name of the function at the end of [`Self::causes`].
    pub(super) fn origin<A: Listed>(
        &self,
        summary: &ModuleSummary,
        node: u32,
        aspect: usize,
        level: Level,
    ) -> Option<String> {
        let step = self.trail::<A>(summary, aspect, level)[node as usize]?;
        Some(self.function(summary, step.origin).name.clone())
    }

    fn trail<A: Listed>(&self, summary: &ModuleSummary, aspect: usize, level: Level) -> Trail {
        let mut trails = self.trails.0.lock().expect("a search does not panic");
        let search = || self.search::<A>(summary, aspect, level);
        trails.entry((A::ASPECTS[aspect].attribute, aspect, level)).or_insert_with(search).clone()
    }

    /// Breadth first from the functions that account for their own value.
    fn search<A: Listed>(&self, summary: &ModuleSummary, aspect: usize, level: Level) -> Trail {
        let measure = |state: State<A>| match level {
            Level::Known => state.known.measure(aspect),
            Level::Assumed => state.assumed.measure(aspect),
        };
        let value = |node| measure(A::state_in(self, node));
        let edges = if A::UPWARD { &self.to_callers } else { &self.to_callees };
        let mut trail = vec![None; self.recursive.len()];
        // A join can be a value that no one function has. Those are explained by any that adds to it.
        for exact in [true, false] {
            let mut queue = VecDeque::new();
            for node in 0..self.recursive.len() as u32 {
                let seed = A::seed_in(&self.function(summary, node).seeds);
                let alone =
                    measure(match !A::UPWARD && seed.is_disproved(A::state_in(self, node)) {
                        true => seed.transfer_unclaimed(State::BEST),
                        false => seed.transfer(State::BEST),
                    });
                let step = Step { via: node, origin: node, distance: 0 };
                if exact && alone == value(node) && alone != A::BEST.measure(aspect) {
                    trail[node as usize] = Some(step);
                }
                queue.extend(trail[node as usize].map(|step| (node, step)));
            }
            while let Some((node, step)) = queue.pop_front() {
                for &next in edges.of(node) {
                    if trail[next as usize].is_none() && (!exact || value(next) == value(node)) {
                        let step = Step { via: node, distance: step.distance + 1, ..step };
                        trail[next as usize] = Some(step);
                        queue.push_back((next, step));
                    }
                }
            }
        }
        trail.into()
    }

    pub(super) fn label(&self, summary: &ModuleSummary, node: u32) -> Phrase {
        let FunctionSummary { kernel, name, .. } = self.function(summary, node);
        if *kernel { say::kernel(name) } else { say::function(name) }
    }
}

fn deed<A: Listed>(function: &FunctionSummary, aspect: usize, level: Level) -> Phrase {
    let name = A::ASPECTS[aspect].attribute;
    if let Some(reason) = function.reasons.get(name) {
        return reason.clone();
    }
    let claims = level == Level::Assumed && A::seed_in(&function.seeds).claim.is_some();
    match (function.written.get(name), &function.opaque) {
        (_, Some(opaque)) if A::UPWARD => opaque.clone(),
        (Some(value), _) if function.entry || claims => say::has_attribute(spell(name, value)),
        _ if function.entry => say::lacks_attribute(name),
        _ => say::has_unknown_callers(),
    }
}

/// An attribute as LLVM prints it.
pub(super) fn spell(name: &str, value: &str) -> String {
    match value {
        "" if !name.contains('-') => name.to_owned(),
        "" => format!("\"{name}\""),
        _ => format!("\"{name}\"={:?}", excerpt(value)),
    }
}
