//! Cuts an edited module anew, from the cut of an earlier version and a read of only some functions.
//!
//! Reading makes the same of a symbol whatever else the module holds, if what it refers to is there,
//! and all the users of each symbol that [heeds its users](crate::graph::Symbol::heeds_users). So:
//!
//! - *affected* are the symbols that are new, changed or gone, and all that uses an affected symbol or
//!   shares a unit with one
//! - *present* is all that those refer to, before or after the edit
//! - a present symbol that heeds its users is affected too.
//!
//! The affected symbols are taken from the new read, and the rest from the earlier one. A unit gets
//! all its text from one of the two. Where that cannot be, or the new read shows that more was
//! affected, there is no result, and the whole module must be read.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    changes::Changes,
    view::{EntitySet, FunctionId, SecondaryMap, lasting_name},
};

use crate::{
    Cut, Module, Unit,
    graph::{Graph, Kind, Symbol, SymbolId, may_be_implied},
    grouping, placement,
    text::Index,
};

/// A read of more than this share of the instructions saves too little, and the next edit would
/// have to repeat it.
const MAX_PERCENT: u64 = 70;

/// How far an edit reaches among the symbols of the earlier version.
#[derive(Default)]
pub struct Extent {
    affected: EntitySet<SymbolId>,
    present: EntitySet<SymbolId>,
}

pub struct Revised {
    pub cut: Cut,
    /// For each function, the earlier one that it is just like.
    pub origins: Vec<Option<FunctionId>>,
}

/// The new read's part in an edited module.
pub(crate) struct Revision {
    pub index: Index,
    /// The symbols that the earlier text does not have right, and those that the new one does not.
    outdated: EntitySet<SymbolId>,
    hollow: EntitySet<SymbolId>,
}

impl Revision {
    /// Whether the unit's text must be the new read's. `None` if neither has all of it.
    pub fn is_needed_by(&self, unit: &Unit) -> Option<bool> {
        let members = || unit.reached.iter().chain(&unit.roots);
        let is_needed = members().any(|&id| self.outdated.contains(id));
        (!is_needed || !members().any(|&id| self.hollow.contains(id))).then_some(is_needed)
    }
}

impl Cut {
    /// `None` if the edit reaches too far.
    pub fn extent(&self, changes: &Changes) -> Option<Extent> {
        let graph = &self.module.graph;
        // These bear on code that has no edge to them.
        let mut touched = changes.added.iter().chain(&changes.altered);
        let is_awaited = changes.added.iter().any(|name| graph.awaited.may_name(name));
        (!is_awaited && !touched.any(|name| may_be_implied(name))).then_some(())?;

        let mut dependents: SecondaryMap<SymbolId, Vec<SymbolId>> = SecondaryMap::new();
        for (id, symbol) in &graph.symbols {
            symbol.targets().for_each(|to| dependents[to].push(id));
        }
        for Unit { roots, .. } in self.units.iter().filter(|unit| !unit.kernels.is_empty()) {
            let ring = roots.iter().zip(roots.iter().cycle().skip(1));
            ring.for_each(|(&root, &next)| dependents[root].push(next));
        }

        let ids = by_name(graph);
        // One of LLVM's lists has no edges, though it speaks of what it lists.
        let is_plain = |&id: &SymbolId| {
            graph[id].function().is_some() || !graph[id].name.starts_with(b"llvm.")
        };
        let id = |name: &Vec<u8>| ids.get(lasting_name(name)).copied();
        let mut affected: Vec<_> =
            changes.altered.iter().map(|name| id(name).filter(is_plain)).collect::<Option<_>>()?;
        let mut present: Vec<_> = changes.mentioned.iter().filter_map(id).collect();
        let mut extent = Extent::default();
        while !affected.is_empty() || !present.is_empty() {
            if let Some(id) = affected.pop().filter(|&id| extent.affected.insert(id)) {
                affected.extend(&dependents[id]);
                present.push(id);
            }
            if let Some(id) = present.pop().filter(|&id| extent.present.insert(id)) {
                present.extend(graph[id].targets());
                affected.extend(graph[id].heeds_users.then_some(id));
            }
        }
        let length = |id: SymbolId| graph[id].function().map_or(0, |it| it.instructions);
        let whole: u64 = graph.symbols.keys().map(length).sum();
        let part: u64 = extent.present.iter().map(length).sum();
        (part * 100 <= whole * MAX_PERCENT).then_some(extent)
    }

    /// The names of the symbols that the new read can do without.
    pub fn absent(&self, extent: &Extent) -> FxHashSet<&[u8]> {
        let absent =
            self.module.graph.symbols.iter().filter(|(id, _)| !extent.present.contains(*id));
        absent.map(|(_, symbol)| &symbol.name[..]).collect()
    }

    /// `read` is the graph and the text of the new read, unless only positions have changed.
    pub fn revise(
        &self,
        changes: &Changes,
        extent: &Extent,
        read: Option<(Graph, String)>,
        cancel: &Cancel,
    ) -> Result<Option<Revised>, Cancelled> {
        let earlier = &*self.module;
        let (mut graph, text) = match read {
            Some((graph, text)) => (graph, Some(text)),
            None => (earlier.graph.clone(), None),
        };
        let Some(Patched { ids, origins, hollow }) = patch(&mut graph, &earlier.graph, extent)
        else {
            return Ok(None);
        };
        let placed = grouping::group(&graph, earlier.inlines, cancel)?
            .and_then(|groups| placement::place(&graph, groups, earlier.index.has_lists));
        let Ok((placement, mut units)) = placed else { return Ok(None) };

        let index = earlier.index.moved(&ids, &changes.moves);
        let mut revision = None;
        if let Some(text) = text {
            let mut new = Index::new(text, &graph, cancel)?;
            if new.obstacle.is_some() {
                return Ok(None);
            }
            new.name_copies(&graph, placement.copies());
            let is_outdated =
                |&id: &SymbolId| origins[id].is_none() || new.new_name(id) != index.new_name(id);
            let mut outdated = EntitySet::new();
            graph.symbols.keys().filter(is_outdated).for_each(|id| _ = outdated.insert(id));
            revision = Some(Revision { index: new, outdated, hollow });
        }
        let functions = graph.symbols.iter().filter(|(_, symbol)| symbol.function().is_some());
        let origins =
            functions.map(|(id, _)| Some(earlier.graph[origins[id]?].function()?.id)).collect();
        let module = Module::new(graph, (index, revision), placement, &mut units, earlier.inlines);
        let cut = Self::of(Arc::new(module), units, Some(self), cancel)?;
        Ok(cut.map(|cut| Revised { cut, origins }))
    }
}

struct Patched {
    /// The new id of each earlier symbol that is still there.
    ids: SecondaryMap<SymbolId, Option<SymbolId>>,
    /// The earlier id of each symbol that is not affected.
    origins: SecondaryMap<SymbolId, Option<SymbolId>>,
    hollow: EntitySet<SymbolId>,
}

/// Replaces the symbols of the new read that are not affected with the earlier ones.
fn patch(graph: &mut Graph, earlier: &Graph, extent: &Extent) -> Option<Patched> {
    let (known, mut ids, mut origins) =
        (by_name(earlier), SecondaryMap::new(), SecondaryMap::new());
    let mut absent = EntitySet::new();
    for (id, symbol) in &graph.symbols {
        let Some(&old) = known.get(lasting_name(&symbol.name)) else { continue };
        ids[old] = Some(id);
        origins[id] = Some(old).filter(|&old| !extent.affected.contains(old));
        if !extent.present.contains(old) {
            absent.insert(id);
        }
    }
    let is_there = |id| !absent.contains(id) || !graph[id].is_defined;
    let is_foreseen = |(id, symbol): (SymbolId, &Symbol)| {
        let is_heeded = !symbol.heeds_users || origins[id].is_none();
        absent.contains(id) || (is_heeded && symbol.targets().all(is_there))
    };
    graph.symbols.iter().all(is_foreseen).then_some(())?;
    // New assembly and old may each have some of a name's words.
    if graph.awaited.include(&earlier.awaited) {
        let mut names = graph.symbols.values().map(|symbol| &symbol.name);
        (!names.any(|name| graph.awaited.may_name(name))).then_some(())?;
    }

    let mut hollow = EntitySet::new();
    for (id, symbol) in &mut graph.symbols {
        let Some(old) = origins[id].map(|old| &earlier[old]) else { continue };
        (old.is_defined == symbol.is_defined && old.used == symbol.used).then_some(())?;
        // Whether a variable is ever written may show only in functions that were left out.
        let is_body_lost = symbol.function().is_some() && symbol.is_defined && absent.contains(id);
        if is_body_lost || symbol.variable() != old.variable() {
            hollow.insert(id);
        }
        let mut kind = old.kind.clone();
        if let Kind::Function(function) = &mut kind {
            function.id = symbol.function()?.id;
        }
        (symbol.kind, symbol.linkage, symbol.edges) = (kind, old.linkage, old.edges.clone());
        symbol.suited = old.suited;
        for edge in &mut symbol.edges {
            edge.to = ids[edge.to]?;
        }
        symbol.edges.sort_unstable_by_key(|edge| edge.to);
    }
    Some(Patched { ids, origins, hollow })
}

fn by_name(graph: &Graph) -> FxHashMap<&[u8], SymbolId> {
    graph.symbols.iter().map(|(id, symbol)| (lasting_name(&symbol.name), id)).collect()
}
