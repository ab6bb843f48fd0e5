//! The symbols of a module, and which refer to which.

mod implied;
mod lift;

pub use implied::may_be_implied;

use std::ops::Index;

use petgraph::{algo::kosaraju_scc, graph::DiGraph};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use wavesmith_ir::assembly::Words;
use wavesmith_ir::view::{AddressSpace, CLANG_MARK, EntityRef, FunctionId, Linkage, PrimaryMap};

/// The most references that one kind of walk follows. Only a vast shared graph comes near it.
pub const MAX_STEPS: usize = 20_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SymbolId(u32);
cranelift_entity::entity_impl!(SymbolId, "symbol");

#[derive(Clone, Serialize, Deserialize)]
pub struct Graph {
    pub(crate) symbols: PrimaryMap<SymbolId, Symbol>,
    /// Names that would mean something to the code, if a symbol had them.
    pub awaited: Words,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Symbol {
    pub name: Vec<u8>,
    pub linkage: Linkage,
    pub is_defined: bool,
    /// Whether it is on each of `USED_LISTS`.
    pub used: [bool; 2],
    /// Whether what reading makes of it, or of anything else, can depend on the code that uses it.
    pub heeds_users: bool,
    /// A hash of how reading rewrote it to suit that code, or 0. It only explains a miss.
    pub suited: u64,
    /// One for each symbol that it refers to, in the order of their ids.
    pub edges: Vec<Edge>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Edge {
    pub to: SymbolId,
    /// How many calls there may be once loops are unrolled.
    pub calls: u32,
    /// Whether the address gets anywhere that code could read it from.
    pub escapes: bool,
    /// Whether a call passes the address of a variable on the stack or in LDS.
    pub lends: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Kind {
    Function(Function),
    Variable(Variable),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Function {
    pub id: FunctionId,
    pub is_kernel: bool,
    pub inlining: Inlining,
    pub calls_indirectly: bool,
    pub has_register_limit: bool,
    pub has_unwind_table: bool,
    /// Whether it has an atomic update of the system's scope through a buffer's fat pointer.
    pub updates_buffer: bool,
    pub has_comdat: bool,
    /// Whether LLVM may add calls of it.
    pub is_implied: bool,
    pub instructions: u64,
    /// A guess at how many are left after the optimiser, apart from its callees'.
    pub work: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Inlining {
    Always,
    ByCost,
    Never,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    pub space: AddressSpace,
    pub size: u64,
    pub alignment: u32,
    pub is_constant: bool,
    pub is_set_by_host: bool,
    pub address_matters: bool,
    pub has_section: bool,
}

impl Symbol {
    pub fn function(&self) -> Option<&Function> {
        if let Kind::Function(function) = &self.kind { Some(function) } else { None }
    }

    pub fn variable(&self) -> Option<&Variable> {
        if let Kind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    pub fn is_lds(&self) -> bool {
        self.variable().is_some_and(|variable| variable.space == AddressSpace::LDS)
    }

    pub fn has_section(&self) -> bool {
        self.variable().is_some_and(|variable| variable.has_section)
    }

    pub fn targets(&self) -> impl Iterator<Item = SymbolId> {
        self.edges.iter().map(|edge| edge.to)
    }
}

impl Index<SymbolId> for Graph {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id]
    }
}

impl Graph {
    /// Notes that reading has looked at the users of the symbols with these names. Each has its
    /// [`Symbol::suited`].
    pub fn heed(&mut self, names: &FxHashMap<Vec<u8>, u64>) {
        for symbol in self.symbols.values_mut() {
            let suited = names.get(&symbol.name);
            (symbol.heeds_users, symbol.suited) = (suited.is_some(), *suited.unwrap_or(&0));
        }
    }

    /// Whether the code object must hold it even if nothing refers to it.
    pub(crate) fn is_root(&self, id: SymbolId) -> bool {
        let symbol = &self[id];
        let is_kept = !symbol.linkage.is_discardable() || symbol.used.contains(&true);
        symbol.is_defined && is_kept && !symbol.name.starts_with(CLANG_MARK) && !symbol.is_lds()
    }

    /// `root` and what it reaches through symbols that `enters` accepts.
    pub(crate) fn reach(&self, root: SymbolId, enters: impl Fn(SymbolId) -> bool) -> Vec<SymbolId> {
        let (mut reached, mut seen, mut next) = (vec![root], FxHashSet::from_iter([root]), 0);
        while let Some(&symbol) = reached.get(next) {
            next += 1;
            reached.extend(self[symbol].targets().filter(|&to| enters(to) && seen.insert(to)));
        }
        reached
    }

    /// The strongly connected components, each after all that it refers to.
    pub(crate) fn components(&self) -> Vec<Vec<SymbolId>> {
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: Vec<_> = self.symbols.keys().map(|_| graph.add_node(())).collect();
        for (id, symbol) in &self.symbols {
            symbol
                .targets()
                .for_each(|to| _ = graph.add_edge(nodes[id.index()], nodes[to.index()], ()));
        }
        let ids = |component: Vec<_>| component.into_iter().map(petgraph::graph::NodeIndex::index);
        kosaraju_scc(&graph)
            .into_iter()
            .map(|each| ids(each).map(SymbolId::new).collect())
            .collect()
    }

    pub(crate) fn is_cycle(&self, component: &[SymbolId]) -> bool {
        component.len() > 1 || self[component[0]].targets().any(|to| to == component[0])
    }

    /// For a sentence in the report.
    pub(crate) fn label(&self, id: SymbolId) -> String {
        String::from_utf8_lossy(&self[id].name).into_owned()
    }
}
