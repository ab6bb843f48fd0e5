//! Decides which unit defines each variable.
//!
//! LDS belongs to each launch, so every unit has its own. Any other variable has one address, even
//! with `unnamed_addr`, which lets two variables merge but never one split. A local constant is in
//! each batch that uses it, and the linker picks one of the copies. The rest have one home. An
//! exported one lives in the unit of data even if one kernel alone uses it, so that this kernel's
//! key does not depend on the others.

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    Phrase,
    edit::Role,
    say,
    view::{Linkage, SecondaryMap},
};

use crate::{
    Unit,
    graph::{Graph, Symbol, SymbolId},
    grouping::Groups,
};

/// Each batch parses the constants that it can fold, so a larger one is only declared.
const MAX_FOLDED_BYTES: u64 = 1 << 20;

pub struct Placement(SecondaryMap<SymbolId, Place>);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    /// It is wherever it is used, just as in the module.
    #[default]
    Unchanged,
    /// LDS that several units use.
    SharedLds,
    Copied,
    /// One unit defines it for all.
    Home {
        unit: usize,
        folds: bool,
    },
}

/// How a batch has a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Original,
    With(Role),
    Declared,
}

impl Placement {
    pub fn form(&self, variable: SymbolId, unit: Option<usize>) -> Form {
        match self.0[variable] {
            Place::Unchanged => Form::Original,
            Place::SharedLds | Place::Copied => Form::With(Role::Copy),
            Place::Home { unit: home, .. } if Some(home) == unit => Form::With(Role::Home),
            Place::Home { folds: true, .. } => Form::With(Role::Known),
            Place::Home { .. } => Form::Declared,
        }
    }

    pub fn copies(&self) -> impl Iterator<Item = SymbolId> {
        self.0.iter().filter(|(_, place)| **place == Place::Copied).map(|(id, _)| id)
    }
}

/// `has_lists` says whether debug information needs a unit of data. `Err` says why the module cannot
/// be cut.
pub fn place(
    graph: &Graph,
    Groups { mut units, by_address, data }: Groups,
    has_lists: bool,
) -> Result<(Placement, Vec<Unit>), Phrase> {
    let data_unit = units.len();
    units.push(Unit { is_loner: true, has_lists, ..data });
    // The one unit that reaches each variable, or `None` if several do.
    let mut users: FxHashMap<SymbolId, Option<usize>> = FxHashMap::default();
    for (position, unit) in units.iter().enumerate() {
        for &variable in unit.reached.iter().filter(|&&each| graph[each].variable().is_some()) {
            let user = users.entry(variable).or_insert(Some(position));
            *user = user.filter(|&user| user == position);
        }
    }
    let is_stored = |&id: &SymbolId| {
        let symbol = &graph[id];
        let is_elsewhere = !symbol.is_defined || symbol.linkage == Linkage::AvailableExternally;
        symbol.variable().is_some() && !is_elsewhere && !symbol.is_lds()
    };
    let stored = || users.keys().copied().filter(is_stored);

    // What a variable with one home points to has one home too, or a folded load of the pointer
    // would differ from a real one.
    let mut pending: Vec<_> = stored().filter(|&each| !can_be_copied(&graph[each])).collect();
    let mut single: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(variable) = pending.pop() {
        pending.extend(graph[variable].targets().filter(|to| is_stored(to) && single.insert(*to)));
    }

    let mut homes = FxHashMap::default();
    for (position, unit) in units.iter().enumerate() {
        homes.extend(unit.roots.iter().copied().filter(is_stored).map(|root| (root, position)));
    }
    for &variable in &single {
        let is_own = |unit| graph[variable].linkage.is_local() || Some(unit) == by_address;
        if !users[&variable].is_some_and(|unit| is_own(unit) && unit != data_unit) {
            homes.entry(variable).or_insert(data_unit);
        }
    }
    // The unit of data needs whatever its variables point to, though it may have reached none of them.
    let in_data = |homes: &FxHashMap<_, _>| -> Vec<SymbolId> {
        homes.iter().filter(|(_, home)| **home == data_unit).map(|(id, _)| *id).collect()
    };
    let mut pending = in_data(&homes);
    while let Some(variable) = pending.pop() {
        for target in graph[variable].targets().filter(|to| single.contains(to)) {
            homes.entry(target).or_insert_with(|| {
                pending.push(target);
                data_unit
            });
        }
    }

    // A tool can walk a section. That gives what it would in the whole module only if one unit holds
    // all of it, and no optimiser would have deleted a part.
    let is_settled = |id: SymbolId| graph.is_root(id) && homes.get(&id) == Some(&data_unit);
    if stored().any(|variable| graph[variable].has_section() && !is_settled(variable)) {
        return Err(say::whole_for_section_order());
    }
    if single.iter().any(|&variable| !can_be_linked(&graph[variable].name)) {
        return Err(say::whole_for_variable_name());
    }

    let mut places = SecondaryMap::new();
    for (&id, user) in &users {
        let symbol = &graph[id];
        places[id] = match homes.get(&id) {
            Some(&unit) => Place::Home { unit, folds: folds(symbol) },
            None if is_stored(&id) && !single.contains(&id) => Place::Copied,
            None if symbol.is_lds() && symbol.is_defined && user.is_none() => Place::SharedLds,
            None => Place::Unchanged,
        };
    }
    units[data_unit].roots = in_data(&homes);
    if units[data_unit].roots.is_empty() && !has_lists && data_unit > 0 {
        units.pop();
    }
    for (position, unit) in units.iter_mut().enumerate() {
        unit.home = Some(position).filter(|&it| it == data_unit || Some(it) == by_address);
        sort_roots(graph, &mut unit.roots);
    }
    Ok((Placement(places), units))
}

pub fn sort_roots(graph: &Graph, roots: &mut [SymbolId]) {
    roots.sort_unstable_by_key(|&id| (graph[id].has_section().then_some(id), &graph[id].name));
}

/// Whether loads from it may be folded: it is constant, and set by nobody else.
fn folds(symbol: &Symbol) -> bool {
    let variable = symbol.variable().filter(|_| !symbol.linkage.is_interposable());
    variable.is_some_and(|it| it.is_constant && !it.is_set_by_host && it.size <= MAX_FOLDED_BYTES)
}

pub fn can_be_copied(symbol: &Symbol) -> bool {
    symbol.linkage.is_local()
        && folds(symbol)
        && symbol.variable().is_some_and(|variable| !variable.address_matters)
        && !symbol.used.contains(&true)
}

/// The assembler drops a symbol that starts with `.L`, and the linker takes `@` to start a version.
pub fn can_be_linked(name: &[u8]) -> bool {
    !name.starts_with(b".L") && !name.contains(&b'@')
}
