//! Infers function attributes over the call graph, and corrects those that it contradicts.
//!
//! Bounds on how kernels are launched flow down from callers; what code needs flows up from callees.
//! [`attribute`] has the scheme that all share, and [`table`] lists them, one file each.
//!
//! The analysis ignores control flow: a use in a block that never runs is still a use.
//!
//! Preconditions for writing an attribute: a bound needs every caller to be known, and a property
//! of the code needs the very body that runs, with all its callees. Whatever cannot be seen is taken
//! at its worst, unless the function's own claim rules that out.

mod agprs;
mod attribute;
mod causes;
mod cluster_dims;
mod convergent;
mod inputs;
mod no_recurse;
mod no_unwind;
mod register_limits;
mod report;
mod scan;
mod table;
mod uniform_work_groups;
mod waves_per_eu;
mod work_group_count;
mod work_group_size;

pub(crate) use scan::{Scanner, named_agprs};
use table::{Downward, Upward};
pub(crate) use table::{Named, Seeds};
use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    view::EntityRef,
};

use crate::{
    solver::{self, Components, Edges, Lattice},
    summary::ModuleSummary,
};

/// The fixpoint. Its methods take the summary that it was solved from, and a node is a function's index.
pub struct Solution {
    to_callers: Edges,
    to_callees: Edges,
    recursive: Vec<bool>,
    upward: Vec<Upward>,
    downward: Vec<Downward>,
    trails: causes::Trails,
}

pub fn solve(summary: &ModuleSummary, cancel: &Cancel) -> Result<Solution, Cancelled> {
    let (functions, count) = (&summary.functions, summary.functions.len());
    let calls = functions.iter().zip(0..).flat_map(|(function, caller)| {
        function
            .calls
            .iter()
            .map(move |call| (caller, call.callee.index() as u32, call.binds_callee))
    });
    let to_callers = Edges::new(count, calls.clone().map(|(caller, callee, _)| (callee, caller)));
    let binding = calls.filter(|(.., binds_callee)| *binds_callee);
    let to_callees = Edges::new(count, binding.map(|(caller, callee, _)| (caller, callee)));
    let components = Components::new(&to_callers);
    let mut recursive = vec![false; count];
    for component in components.iter() {
        for &node in component {
            recursive[node as usize] = component.len() > 1 || to_callers.of(node).contains(&node);
        }
    }

    let seeds = |node: u32| &functions[node as usize].seeds;
    let up = |node, incoming: Upward| incoming.transfer(seeds(node));
    let upward = solver::solve(up, &to_callers, components.iter().rev(), cancel)?;
    let down = |node, incoming: Downward| incoming.transfer(seeds(node));
    let mut downward = solver::solve(down, &to_callees, components.iter(), cancel)?;
    // To drop a bound once it proves false would not be monotone, so that takes a new start.
    if downward.iter().zip(0..).any(|(state, node)| state.disproves(seeds(node))) {
        let down = |node, incoming: Downward| incoming.transfer_unclaimed(seeds(node));
        let unclaimed = solver::solve(down, &to_callees, components.iter(), cancel)?;
        let down = |node, incoming: Downward| {
            incoming.transfer_corrected(seeds(node), unclaimed[node as usize])
        };
        downward = solver::solve(down, &to_callees, components.iter(), cancel)?;
    }
    let trails = causes::Trails::default();
    Ok(Solution { to_callers, to_callees, recursive, upward, downward, trails })
}

/// The states of all the attributes that flow one way.
trait Direction: Lattice {
    fn transfer(self, seeds: &Seeds) -> Self;
    fn transfer_unclaimed(self, seeds: &Seeds) -> Self;
    fn transfer_corrected(self, seeds: &Seeds, unclaimed: Self) -> Self;
    fn disproves(self, seeds: &Seeds) -> bool;
}
