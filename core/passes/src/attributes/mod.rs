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
mod memo;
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

use std::{hash::Hash, sync::Arc};

pub use memo::{Entry, Memo, NoMemo};
use rustc_hash::FxHashMap;
pub(crate) use scan::{Scanner, named_agprs};
use table::{Downward, Upward};
pub(crate) use table::{Named, Seeds};
use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    view::FunctionId,
};

pub use crate::solver::Key;
use crate::{
    solver::{self, Components, Edges, Lattice, Problem},
    summary::{FunctionSummary, ModuleSummary},
};

/// The fixpoint. Its methods take the summary that it was solved from.
pub struct Solution {
    /// The definitions whose results were not all in the memo.
    pub functions_analyzed: u32,
    /// The function of each node: those asked for, then any others that they call.
    ids: Vec<FunctionId>,
    asked: usize,
    nodes: FxHashMap<FunctionId, u32>,
    to_callers: Edges,
    to_callees: Edges,
    recursive: Vec<bool>,
    upward: Vec<Upward>,
    downward: Vec<Downward>,
    trails: causes::Trails,
}

pub fn solve(
    summary: &ModuleSummary,
    memo: &dyn Memo,
    cancel: &Cancel,
) -> Result<Solution, Cancelled> {
    let all: Vec<_> = summary.functions.iter().map(|function| function.id).collect();
    solve_part(summary, &all, memo, cancel)
}

/// Solves as if the module held only `functions` and what they call. Diagnostics and edits are for
/// `functions` alone.
pub fn solve_part(
    summary: &ModuleSummary,
    functions: &[FunctionId],
    memo: &dyn Memo,
    cancel: &Cancel,
) -> Result<Solution, Cancelled> {
    let mut ids = Vec::with_capacity(functions.len());
    let mut nodes = FxHashMap::with_capacity_and_hasher(functions.len(), Default::default());
    let mut node_of = |id, ids: &mut Vec<FunctionId>| {
        *nodes.entry(id).or_insert_with(|| {
            ids.push(id);
            ids.len() as u32 - 1
        })
    };
    functions.iter().for_each(|&id| _ = node_of(id, &mut ids));
    let asked = ids.len();
    let mut members: Vec<&FunctionSummary> = Vec::with_capacity(asked);
    let mut calls = Vec::new();
    while let Some(&id) = ids.get(members.len()) {
        cancel.check()?;
        let (caller, function) = (members.len() as u32, summary.function(id));
        for call in &function.calls {
            calls.push((caller, node_of(call.callee, &mut ids), call.binds_callee));
        }
        members.push(function);
    }

    let count = members.len();
    let to_callers = Edges::new(count, calls.iter().map(|&(caller, callee, _)| (callee, caller)));
    let binding = calls.iter().filter(|(.., binds_callee)| *binds_callee);
    let to_callees = Edges::new(count, binding.map(|&(caller, callee, _)| (caller, callee)));
    let components = Components::new(&to_callers, |node| members[node as usize].digest);
    let mut recursive = vec![false; count];
    for component in components.iter() {
        for &node in component {
            recursive[node as usize] = component.len() > 1 || to_callers.of(node).contains(&node);
        }
    }

    let mut solved = vec![false; count];
    let (members, callees_first) = (&members[..], components.iter().rev());
    let problem = Flow::<Upward>::new(members, memo);
    let upward = solver::solve(&problem, &to_callers, callees_first, &mut solved, cancel)?;
    let problem = Flow::<Downward>::new(members, memo);
    let downward = solver::solve(&problem, &to_callees, components.iter(), &mut solved, cancel)?;
    let analysed = members.iter().zip(solved).filter(|(member, solved)| *solved && member.defined);
    Ok(Solution {
        functions_analyzed: analysed.count() as u32,
        ids,
        asked,
        nodes,
        to_callers,
        to_callees,
        recursive,
        upward,
        downward,
        trails: causes::Trails::default(),
    })
}

/// The states of all the attributes that flow one way.
trait Direction: Lattice {
    const UPWARD: bool;

    fn transfer(self, seeds: &Seeds) -> Self;
    fn pack(values: &[Self]) -> Entry;
    fn unpack(entry: Entry) -> Option<Arc<[Self]>>;
}

struct Flow<'a, D> {
    members: &'a [&'a FunctionSummary],
    memo: &'a dyn Memo,
    direction: std::marker::PhantomData<D>,
}

impl<'a, D> Flow<'a, D> {
    fn new(members: &'a [&'a FunctionSummary], memo: &'a dyn Memo) -> Self {
        Self { members, memo, direction: std::marker::PhantomData }
    }
}

impl<D: Direction> Problem for Flow<'_, D> {
    type Value = D;

    fn digest(&self, node: u32) -> impl Hash {
        (D::UPWARD, u128::from_le_bytes(self.members[node as usize].digest))
    }

    fn transfer(&self, node: u32, incoming: D) -> D {
        incoming.transfer(&self.members[node as usize].seeds)
    }

    fn remembers(&self) -> bool {
        self.memo.remembers()
    }

    fn recall(&self, key: &Key) -> Option<Arc<[D]>> {
        D::unpack(self.memo.get(key)?)
    }

    fn remember(&self, key: Key, values: &[D]) {
        self.memo.put(key, D::pack(values));
    }
}
