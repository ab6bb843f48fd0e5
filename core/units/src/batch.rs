//! How some units have their symbols when they are compiled together.

use rustc_hash::FxHashSet;
use wavesmith_ir::edit::Role;

use crate::{Module, Unit, graph::SymbolId, placement::Form, text::Contents};

pub(crate) struct Batch<'c> {
    module: &'c Module,
    /// A unit that is a home or self-contained is alone, so any of the units answers for all.
    first: &'c Unit,
    ordered_roots: Vec<SymbolId>,
    roots: FxHashSet<SymbolId>,
}

impl<'c> Batch<'c> {
    /// `members` are places among `units`.
    pub fn new(module: &'c Module, units: &'c [Unit], members: &[usize]) -> Self {
        let ordered_roots: Vec<_> =
            members.iter().flat_map(|&unit| units[unit].roots.iter().copied()).collect();
        let roots = ordered_roots.iter().copied().collect();
        Self { module, first: &units[members[0]], roots, ordered_roots }
    }

    fn form(&self, variable: SymbolId) -> Form {
        self.module.placement.form(variable, self.first.home)
    }

    pub fn is_root(&self, id: SymbolId) -> bool {
        self.roots.contains(&id)
    }

    pub fn role(&self, id: SymbolId) -> Option<Role> {
        let symbol = &self.module.graph[id];
        match (symbol.function(), self.form(id)) {
            (Some(_), _) if !symbol.is_defined || self.is_root(id) => None,
            (Some(_), _) if self.first.is_self_contained => Some(Role::Private),
            (Some(_), _) => self.module.shared[id].or(Some(Role::Private)),
            (None, Form::Original | Form::Declared) => None,
            (None, Form::With(role)) => Some(role),
        }
    }

    pub fn for_text(&self) -> Contents<'_, impl Fn(SymbolId) -> bool> {
        Contents {
            roots: &self.ordered_roots,
            has_lists: self.first.has_lists,
            is_declared: |symbol| self.form(symbol) == Form::Declared,
        }
    }
}
