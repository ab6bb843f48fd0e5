//! Finds the functions that a batch may hold with only some of their callers.
//!
//! Those must not be local while LLVM optimises, or their callers would change them. Any other
//! function has one owner, a unit or a shared function, which is above all its callers. It stays
//! local, so LLVM treats it as it would in the whole module: above all, it inlines its only call. Once
//! its owner has been inlined it has callers in several units, and is shared like any other.

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    edit::Role,
    view::{AddressSpace, SecondaryMap, stem},
};

use crate::{
    Unit,
    graph::{Graph, Inlining, Kind, SymbolId},
    placement::can_be_copied,
};

/// A function with no more work than this, its callees' included, is taken to be inlined everywhere.
const SHORT: u64 = 100;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Owner {
    #[default]
    Nobody,
    Unit(usize),
    Function(SymbolId),
    Several,
}

impl Owner {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nobody, owner) | (owner, Self::Nobody) => owner,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

/// Also marks the units that cannot be in a batch with others.
pub fn share(
    graph: &Graph,
    callees_first: &[Vec<SymbolId>],
    units: &mut [Unit],
    inlines: bool,
) -> SecondaryMap<SymbolId, Option<Role>> {
    let lengths = lengths(graph, callees_first);
    let is_fleeting = |id: SymbolId| {
        let function = graph[id].function().filter(|function| !function.is_implied);
        function.is_some_and(|function| match function.inlining {
            Inlining::Always => true,
            Inlining::ByCost => inlines && lengths[id] <= SHORT,
            Inlining::Never => false,
        })
    };
    let mut owners: SecondaryMap<SymbolId, Owner> = SecondaryMap::new();
    for (position, unit) in units.iter().enumerate() {
        unit.roots.iter().for_each(|&root| owners[root] = Owner::Unit(position));
    }
    let mut roles = SecondaryMap::new();
    let mut is_shared_recursion: SecondaryMap<SymbolId, bool> = SecondaryMap::new();
    for component in callees_first.iter().rev() {
        let owner = component.iter().fold(Owner::Nobody, |all, &each| all.join(owners[each]));
        let is_cycle = graph.is_cycle(component);
        for &id in component {
            let is_function = graph[id].is_defined && graph[id].function().is_some();
            let passed_on = match owner {
                Owner::Several if !is_function => owner,
                // Its calls will be spread over its callers.
                Owner::Several if !is_cycle && is_fleeting(id) => {
                    roles[id] = Some(Role::Fleeting);
                    owner
                }
                Owner::Several => {
                    roles[id] = Some(Role::Shared);
                    Owner::Function(id)
                }
                Owner::Function(_) if is_function => {
                    roles[id] = Some(Role::Inner);
                    owner
                }
                _ => owner,
            };
            is_shared_recursion[id] = is_function && component.len() > 1 && owner == Owner::Several;
            graph[id].targets().for_each(|to| owners[to] = owners[to].join(passed_on));
        }
    }

    let is_touchy = touchy(graph);
    for unit in units {
        // LLVM walks a cycle from where it enters it. And one batch cannot hold both an exported
        // function and the local copy that its callers get.
        unit.is_loner |=
            unit.reached.iter().any(|&each| is_shared_recursion[each] || is_touchy[each])
                || unit.roots.iter().any(|&root| roles[root].is_some());
    }
    roles
}

/// The symbols for which LLVM decides something by looking at the whole module.
fn touchy(graph: &Graph) -> SecondaryMap<SymbolId, bool> {
    let variables = graph.symbols.values().filter(|symbol| symbol.variable().is_some());
    let numbered = variables.map(|symbol| (stem(&symbol.name), &symbol.name));
    let stems: FxHashSet<_> =
        numbered.filter(|(stem, name)| stem != name).map(|(stem, _)| stem).collect();
    let has_unwind_tables =
        graph.symbols.values().any(|it| it.function().is_some_and(|it| it.has_unwind_table));
    let mut touchy = SecondaryMap::new();
    for (id, symbol) in graph.symbols.iter().filter(|(_, symbol)| symbol.is_defined) {
        touchy[id] = match &symbol.kind {
            // One function with such a table moves the frames of all to `.eh_frame`. The repair
            // of a buffer's atomic lowers every function early.
            Kind::Function(function) => {
                function.updates_buffer
                    || (has_unwind_tables && graph.is_root(id) && !function.has_unwind_table)
            }
            // Equal constants in the flat space are merged, and the parts of a variable that is split
            // get numbered names, unless those are taken.
            Kind::Variable(variable) => {
                let may_clash = stems.contains(stem(&symbol.name)) && !symbol.is_lds();
                symbol.linkage.is_local()
                    && !can_be_copied(symbol)
                    && (may_clash || variable.space == AddressSpace::FLAT)
            }
        };
    }
    touchy
}

/// The instructions of each function if all its calls were inlined. Recursion has no end.
fn lengths(graph: &Graph, callees_first: &[Vec<SymbolId>]) -> SecondaryMap<SymbolId, u64> {
    let mut lengths: SecondaryMap<SymbolId, u64> = SecondaryMap::new();
    for component in callees_first {
        for &id in component {
            let own = match graph[id].function() {
                None => 0,
                Some(it) if graph.is_cycle(component) || it.inlining == Inlining::Never => u64::MAX,
                Some(function) => function.work,
            };
            let called =
                graph[id].edges.iter().map(|it| lengths[it.to].saturating_mul(it.calls.into()));
            lengths[id] = called.fold(own, u64::saturating_add);
        }
    }
    lengths
}
