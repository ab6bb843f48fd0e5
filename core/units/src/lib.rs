//! Cuts a module into units, which are cached apart, and joins units into batches, which compile
//! together. A unit is a kernel with all that it can call. `docs/units.md` gives the rules.
//!
//! The [`Graph`] of symbols decides everything: the groups of kernels (`grouping`), the home of each
//! variable (`placement`), which functions no caller may change (`sharing`) and the batches
//! (`batching`). The text that LLVM printed only carries the code (`text`): taking entities from it
//! costs time in proportion to the batch, whereas cloning the module for each is quadratic.
//!
//! The units mean together what the module does, because a module is cut only if:
//!
//! - every reference to a symbol is in the graph: no assembly, attribute or metadata names one
//! - every property of a symbol and every address space is of a kind known here, and no list, table
//!   or named metadata speaks of the module as a whole ([`why_whole`])
//! - a function that is copied is only ever called, so that nothing can tell its copies apart, and
//!   all that makes or follows the address of a function is in one unit
//! - every variable but LDS ends up with one address, and every section in one unit.
#![forbid(unsafe_code)]

mod batch;
mod batching;
mod graph;
mod grouping;
pub mod outline;
mod placement;
mod revision;
mod sharing;
mod text;
mod whole;

pub use graph::Graph;
pub use revision::{Extent, Revised};
pub use whole::{data_bytes, why_whole};

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Phrase,
    cancel::{Cancel, Cancelled},
    edit::Role,
    positions::{Positions, StandIn},
    say,
    view::{FunctionId, SecondaryMap},
};

use crate::{
    batch::Batch,
    batching::Costs,
    graph::{MAX_STEPS, SymbolId},
    outline::Printed,
    placement::Placement,
    revision::Revision,
    text::{Digest, Digester, EntityId, Index},
};

pub struct Cut {
    module: Arc<Module>,
    costs: Costs,
    pub units: Vec<Unit>,
    /// Of each unit's text.
    digests: Vec<Arc<Digest>>,
}

/// What stays the same when units are joined.
struct Module {
    graph: Graph,
    callees_first: Vec<Vec<SymbolId>>,
    /// The text of the whole module, or of an earlier version of it.
    index: Index,
    revision: Option<Revision>,
    placement: Placement,
    /// For the functions that several units reach.
    shared: SecondaryMap<SymbolId, Option<Role>>,
    inlines: bool,
}

#[derive(Clone, Default)]
pub struct Unit {
    /// The symbols that it alone defines: by name, then those with a section in the module's order.
    roots: Vec<SymbolId>,
    /// The functions and variables that its roots lead to, themselves included.
    reached: Vec<SymbolId>,
    /// In the module's order. Empty for the unit of data, and for an exported function's.
    pub kernels: Vec<FunctionId>,
    /// Why it has more than one kernel.
    pub reason: Option<Phrase>,
    /// Whether its code could depend on others in its batch, or theirs on it.
    is_loner: bool,
    /// Whether it has even the shared functions to itself.
    is_self_contained: bool,
    /// Whether it defines variables for other units, and by which number they know it.
    home: Option<usize>,
    /// Whether its callees must keep to a limit. Those of other units are other copies, and need not.
    pub has_register_limit: bool,
    /// Whether it has the module's lists of debug types and variables.
    pub has_lists: bool,
    /// Whether its text is that of the module's [`Revision`].
    is_revised: bool,
}

/// A module that must stay in one piece.
pub struct Whole {
    pub printed: Printed,
    pub reason: Phrase,
}

/// A cut in which some units have become one. For each unit, it has the one that it was, if unchanged.
pub type Joined = (Cut, Vec<Option<usize>>);

/// Some units, as a module of their own.
pub struct Rendered {
    pub text: String,
    pub roles: Vec<(Vec<u8>, Role)>,
    /// The functions that it defines.
    pub functions: Vec<FunctionId>,
}

impl Cut {
    /// `text` is what LLVM printed for the module of `graph`, which [`why_whole`] let through.
    /// `inlines` says whether the optimiser will run.
    pub fn new(
        graph: Graph,
        text: String,
        inlines: bool,
        cancel: &Cancel,
    ) -> Result<Result<Self, Whole>, Cancelled> {
        let mut index = Index::new(text, &graph, cancel)?;
        let grouped = match index.obstacle.clone() {
            Some(reason) => Err(reason),
            None => grouping::group(&graph, inlines, cancel)?,
        };
        let placed = grouped.and_then(|groups| placement::place(&graph, groups, index.has_lists));
        let (placement, mut units) = match placed {
            Ok(placed) => placed,
            Err(reason) => {
                let text = Arc::unwrap_or_clone(index.text);
                return Ok(Err(Whole { reason, printed: Printed { graph, text } }));
            }
        };
        index.name_copies(&graph, placement.copies());
        let module = Arc::new(Module::new(graph, (index, None), placement, &mut units, inlines));
        let reason = say::whole_for_debug_size();
        let cut = Self::of(Arc::clone(&module), units, None, cancel)?;
        let printed =
            || Printed { graph: module.graph.clone(), text: String::clone(&module.index.text) };
        Ok(cut.ok_or_else(|| Whole { printed: printed(), reason }))
    }

    /// `None` if that takes too long, or if an edited module lacks the text of a unit. The digests of
    /// `earlier` are reused.
    fn of(
        module: Arc<Module>,
        mut units: Vec<Unit>,
        earlier: Option<&Self>,
        cancel: &Cancel,
    ) -> Result<Option<Self>, Cancelled> {
        if let Some(revision) = &module.revision {
            for unit in &mut units {
                let Some(is_revised) = revision.is_needed_by(unit) else { return Ok(None) };
                unit.is_revised = is_revised;
            }
        }
        let known = earlier.into_iter().flat_map(|cut| {
            cut.units.iter().map(|unit| cut.module.text_key(unit)).zip(&cut.digests)
        });
        let known: FxHashMap<_, _> = known.collect();
        let (mut digesters, mut digests, mut steps) = ([None, None], Vec::new(), 0);
        for (position, unit) in units.iter().enumerate() {
            cancel.check()?;
            let (index, batch) = (module.text(unit), Batch::new(&module, &units, &[position]));
            let contents = batch.for_text();
            let holds = |digest: &&Arc<Digest>| {
                digest.symbols(index).all(|(id, was)| was == (contents.is_declared)(id))
            };
            let digest = known.get(&module.text_key(unit)).copied().filter(holds).cloned();
            let digest = digest.unwrap_or_else(|| {
                let digester = &mut digesters[usize::from(unit.is_revised)];
                Arc::new(digester.get_or_insert_with(|| Digester::new(index)).digest(&contents))
            });
            steps += digest.members;
            if steps > MAX_STEPS || !index.positions.knows(&digest.positions) {
                return Ok(None);
            }
            digests.push(digest);
        }
        let Module { graph, callees_first, shared, inlines, .. } = &*module;
        let costs = Costs::new(graph, callees_first, &units, shared, *inlines);
        Ok(Some(Self { module, costs, units, digests }))
    }

    /// Makes one unit of each set of units, which then shares no function with others. `sets` may
    /// overlap, and has the callee that is the cause of each. `None` if that needs more of an edited
    /// module than was read.
    pub fn join(
        &self,
        sets: &[(Vec<usize>, &str)],
        cancel: &Cancel,
    ) -> Result<Option<Joined>, Cancelled> {
        let (units, origins) =
            grouping::join(&self.module.graph, &self.units, sets).into_iter().unzip();
        Ok(Self::of(Arc::clone(&self.module), units, Some(self), cancel)?.map(|cut| (cut, origins)))
    }

    /// The digest of all that a batch holds for a unit, apart from the numbering of metadata and of
    /// positions. `facts` gives a digest of whatever else the worker is told about a function.
    pub fn fingerprint(&self, unit: usize, facts: impl Fn(FunctionId) -> [u8; 32]) -> [u8; 32] {
        let (batch, text) = (Batch::new(&self.module, &self.units, &[unit]), &self.digests[unit]);
        let mut all = text.hash.to_vec();
        for (id, _) in text.symbols(self.module.text(&self.units[unit])) {
            let symbol = &self.module.graph[id];
            all.extend([
                batch.role(id).map_or(u8::MAX, |role| role as u8),
                batch.is_root(id).into(),
            ]);
            all.extend(symbol.used.map(u8::from));
            symbol.function().into_iter().for_each(|function| all.extend(facts(function.id)));
        }
        blake3::hash(&all).into()
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.module.index.bytes() + self.digests.iter().map(|each| each.bytes()).sum::<usize>()
    }

    /// The shared functions that will almost surely be gone after the optimiser.
    pub fn fleeting(&self) -> impl Iterator<Item = FunctionId> {
        let fleeting = self.module.shared.iter().filter(|(_, role)| **role == Some(Role::Fleeting));
        fleeting.filter_map(|(symbol, _)| Some(self.module.graph[symbol].function()?.id))
    }

    /// Whether each function that the code object must hold is in a comdat, as a template's instance is.
    pub fn has_only_comdats(&self) -> bool {
        let roots = self.units.iter().flat_map(|unit| &unit.roots);
        roots
            .filter_map(|&root| self.module.graph[root].function())
            .all(|function| function.has_comdat)
    }

    /// The functions that a unit defines.
    pub fn functions(&self, unit: usize) -> impl Iterator<Item = FunctionId> {
        let defined =
            self.units[unit].reached.iter().filter(|&&each| self.module.graph[each].is_defined);
        defined.filter_map(|&symbol| Some(self.module.graph[symbol].function()?.id))
    }

    /// The name of the first function that a unit alone defines. It is empty for the unit of data.
    pub fn exported_function(&self, unit: usize) -> String {
        let mut roots = self.units[unit].roots.iter().map(|&root| &self.module.graph[root]);
        let function = roots.find(|symbol| symbol.function().is_some());
        function.map(|it| String::from_utf8_lossy(&it.name).into_owned()).unwrap_or_default()
    }

    /// Shares `units` out, the longest batch first. It has no bearing on their code.
    pub fn batches(&self, units: &[usize], workers: usize) -> Vec<Vec<usize>> {
        let (loners, mut others): (Vec<usize>, Vec<usize>) =
            units.iter().partition(|&&unit| self.units[unit].is_loner);
        let mut batches = Vec::new();
        let kind =
            |&unit: &usize| (self.units[unit].has_register_limit, self.units[unit].is_revised);
        others.sort_by_key(kind);
        for alike in others.chunk_by(|a, b| kind(a) == kind(b)) {
            batches.extend(self.costs.split(alike.to_vec(), workers));
        }
        batches.extend(loners.into_iter().map(|unit| vec![unit]));
        batches.sort_by_cached_key(|batch| std::cmp::Reverse(self.cost(batch)));
        batches
    }

    /// A guess at the work of a batch, in instructions.
    pub fn cost(&self, units: &[usize]) -> u64 {
        self.costs.of(units)
    }

    pub fn render(&self, units: &[usize]) -> Rendered {
        let batch = Batch::new(&self.module, &self.units, units);
        let index = self.module.text(&self.units[units[0]]);
        let (text, symbols) = text::render(index, &self.module.graph, &batch.for_text());
        let role = |&symbol: &SymbolId| Some((self.name(symbol), batch.role(symbol)?));
        let defined =
            symbols.iter().map(|&each| &self.module.graph[each]).filter(|each| each.is_defined);
        let functions = defined.filter_map(|symbol| Some(symbol.function()?.id)).collect();
        Rendered { text, roles: symbols.iter().filter_map(role).collect(), functions }
    }

    /// The names of what a unit gives the code object: always, and if another unit asks for it.
    pub fn symbols(&self, unit: usize) -> (Vec<Vec<u8>>, Vec<Vec<u8>>) {
        let roots = self.units[unit].roots.iter().copied();
        let (kept, offered): (Vec<_>, Vec<_>) =
            roots.partition(|&root| self.module.graph.is_root(root));
        let names = |symbols: Vec<_>| symbols.into_iter().map(|each| self.name(each)).collect();
        (names(kept), names(offered))
    }

    /// The stand-ins that a unit has in any batch of this module.
    pub fn stand_ins(&self, unit: usize) -> Vec<StandIn> {
        let table = &self.module.text(&self.units[unit]).positions;
        self.digests[unit].positions.iter().map(|&each| table.stand_in(each)).collect()
    }

    /// Adds what `then`, the stand-ins that a unit was compiled with, stand for in this module.
    /// Returns false, and adds nothing, if `positions` has another meaning for one of them.
    pub fn restore(&self, unit: usize, then: &[StandIn], positions: &mut Positions) -> bool {
        let table = &self.module.text(&self.units[unit]).positions;
        table.restore(&self.digests[unit].positions, then, positions)
    }

    fn name(&self, symbol: SymbolId) -> Vec<u8> {
        let Module { graph, index, revision, .. } = &*self.module;
        let index = revision.as_ref().map_or(index, |revision| &revision.index);
        index.new_name(symbol).unwrap_or(&graph[symbol].name).to_vec()
    }
}

impl Module {
    /// Also marks the units that cannot be in a batch with others.
    fn new(
        graph: Graph,
        (index, revision): (Index, Option<Revision>),
        placement: Placement,
        units: &mut [Unit],
        inlines: bool,
    ) -> Self {
        let callees_first = graph.components();
        let shared = sharing::share(&graph, &callees_first, units, inlines);
        Self { graph, callees_first, index, revision, placement, shared, inlines }
    }

    /// The text that a unit is taken from.
    fn text(&self, unit: &Unit) -> &Index {
        self.revision.as_ref().filter(|_| unit.is_revised).map_or(&self.index, |it| &it.index)
    }

    /// Two units have the same text if they agree in this, and in which variables they only declare.
    fn text_key(&self, unit: &Unit) -> (Vec<EntityId>, bool, bool) {
        let roots = unit.roots.iter().map(|&root| self.text(unit).entity(root));
        (roots.collect(), unit.has_lists, unit.is_revised)
    }
}
