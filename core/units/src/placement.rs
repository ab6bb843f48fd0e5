//! Decides which unit defines each variable.
//!
//! LDS belongs to each launch, so every unit has its own. Any other variable has one address, even
//! with `unnamed_addr`, which lets two variables merge but never one split. A small local constant
//! is in each unit that uses it, and the linker picks one of the copies. The rest have one home. An
//! exported one lives in the data unit even if one kernel alone uses it, so that this kernel's text
//! does not depend on the others.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Unit,
    grouping::{Group, Groups},
    index::{EntityId, Index},
    names::{self, can_be_linked},
};

/// A constant with a longer text than this is not worth a copy in each unit.
pub const MAX_COPIED_BYTES: usize = 64 << 10;

pub struct Placement {
    /// The variables that have one definition. Any other is copied into each unit that uses it.
    pub homes: FxHashMap<EntityId, Home>,
    /// The constants that are copied, each with the name that joins its copies.
    pub copies: FxHashMap<EntityId, String>,
}

#[derive(Clone, Copy)]
pub struct Home {
    pub unit: usize,
    /// Whether other units may refer to it.
    pub is_shared: bool,
}

/// `Err` says why the module cannot be cut.
pub fn place(
    index: &Index,
    Groups { mut groups, data, edges }: Groups,
) -> Result<(Placement, Vec<Unit>), &'static str> {
    let data_unit = groups.len();
    groups.push(data);
    let is_stored = |symbol: &EntityId| {
        index.variable(*symbol).is_some_and(|(header, parts)| {
            header.is_defined && header.linkage != "available_externally" && !parts.is_lds
        })
    };
    // The one unit that reaches each variable, or `None` if several do.
    let mut users: FxHashMap<EntityId, Option<usize>> = FxHashMap::default();
    for (unit, group) in groups.iter().enumerate() {
        for &variable in group.reached.iter().filter(|symbol| is_stored(symbol)) {
            users
                .entry(variable)
                .and_modify(|user| *user = user.filter(|&user| user == unit))
                .or_insert(Some(unit));
        }
    }
    let is_bound =
        |unit: usize| groups[unit].reason.as_deref() == Some(crate::grouping::BY_ADDRESS);

    let can_be_copied = |variable: EntityId| {
        index.variable(variable).is_some_and(|(header, parts)| {
            header.is_local()
                && parts.is_foldable
                && !parts.address_matters
                && !index.used.contains_key(&variable)
                && index.entities[variable].range.len() <= MAX_COPIED_BYTES
        })
    };
    // What a variable with one home points to has one home too, or a folded load of the pointer
    // would differ from a real one.
    let mut pending: Vec<_> =
        users.keys().copied().filter(|&variable| !can_be_copied(variable)).collect();
    let mut single: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(variable) = pending.pop() {
        pending.extend(
            edges[&variable].iter().filter(|target| is_stored(target) && single.insert(**target)),
        );
    }

    let mut homes = FxHashMap::default();
    for (unit, group) in groups.iter().enumerate() {
        let roots = group.roots.iter().filter(|root| is_stored(root));
        homes.extend(roots.map(|&root| (root, Home { unit, is_shared: true })));
    }
    for variable in single {
        let is_local = index.definition(variable).is_some_and(|header| header.is_local());
        homes.entry(variable).or_insert(match users[&variable] {
            Some(unit) if is_local || is_bound(unit) => Home { unit, is_shared: false },
            _ => Home { unit: data_unit, is_shared: true },
        });
    }
    // The data unit needs whatever its variables point to, though it may have reached none of them.
    let mut pending: Vec<_> =
        homes.iter().filter(|(_, home)| home.unit == data_unit).map(|(id, _)| *id).collect();
    while let Some(variable) = pending.pop() {
        for target in &edges[&variable] {
            if let Some(home) = homes.get_mut(target).filter(|home| !home.is_shared) {
                *home = Home { unit: data_unit, is_shared: true };
                pending.push(*target);
            }
        }
    }

    // Code can walk a section from `__start_` to `__stop_`. That gives what it would in the whole
    // module only if one unit holds all of it, and no optimiser would have deleted a part.
    let data_roots: FxHashSet<_> = groups[data_unit].roots.iter().collect();
    let is_settled = |variable: &EntityId| {
        data_roots.contains(variable)
            && index.definition(*variable).is_some_and(|header| header.comdat.is_empty())
    };
    if !users.keys().filter(|&&variable| has_section(index, variable)).all(is_settled) {
        return Err("the variables of a named section could not be kept in their order");
    }
    if homes.iter().any(|(&variable, home)| home.is_shared && !can_be_linked(index.name(variable)))
    {
        return Err("a variable has a name by which one object cannot refer to another");
    }

    let in_data = homes.iter().filter(|(_, home)| home.unit == data_unit);
    groups[data_unit].roots = in_data.map(|(variable, _)| *variable).collect();
    if groups[data_unit].roots.is_empty() && data_unit > 0 {
        groups.pop();
    }
    let is_copied = |symbol: &EntityId| users.contains_key(symbol) && !homes.contains_key(symbol);
    let copies = names::for_copies(index, index.symbols.iter().copied().filter(is_copied));
    Ok((Placement { homes, copies }, groups.into_iter().map(|group| unit(index, group)).collect()))
}

fn has_section(index: &Index, symbol: EntityId) -> bool {
    index.variable(symbol).is_some_and(|(_, parts)| parts.has_section)
}

fn unit(index: &Index, Group { mut roots, reason, cost, .. }: Group) -> Unit {
    let functions = roots.iter().filter_map(|&root| index.function(root));
    let kernels: Vec<_> =
        functions.filter(|function| function.is_kernel).map(|function| function.id).collect();
    roots
        .sort_unstable_by_key(|&root| (has_section(index, root).then_some(root), index.name(root)));
    Unit { roots, reason: reason.filter(|_| kernels.len() > 1), kernels, cost }
}
