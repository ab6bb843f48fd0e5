//! Decides which kernels share a unit.
//!
//! That depends on the code alone, never on balance or on the number of workers, so an edit moves
//! no kernel that it does not touch from one unit to another, unless they share what was edited.

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::cancel::{Cancel, Cancelled};

use crate::{
    graph::{Graph, MAX_STEPS},
    index::{EntityId, Index},
};

/// What the code generator spends on any function, and on any unit, in instructions' worth.
const FIXED_WEIGHT: u64 = 100;
/// A function this long is taken to stay out of line.
const LARGE_WEIGHT: u64 = 2000;
/// A kernel stays with others once the callees that it shares weigh this many times its own code.
const SHARING_RATIO: u64 = 2;

pub const BY_ADDRESS: &str =
    "they call through pointers, or reach a function whose address is taken";

/// Kernels and exported functions that compile together, with all that they reach.
pub struct Group {
    pub roots: Vec<EntityId>,
    pub reached: Vec<EntityId>,
    pub reason: Option<String>,
    pub cost: u64,
}

pub struct Groups {
    pub groups: Vec<Group>,
    /// The exported variables that hold no function's address, with all that they reach.
    pub data: Group,
    /// For each symbol, the symbols that it refers to.
    pub edges: FxHashMap<EntityId, Vec<EntityId>>,
}

pub fn group(
    index: &Index,
    inlines: bool,
    cancel: &Cancel,
) -> Result<Result<Groups, &'static str>, Cancelled> {
    let graph = match Graph::new(index) {
        Ok(graph) => graph,
        Err(reason) => return Ok(Err(reason)),
    };
    let roots: Vec<_> =
        index.symbols.iter().copied().filter(|&symbol| is_root(index, symbol)).collect();
    let (mut closures, mut steps) = (Vec::new(), 0);
    let mut sharers: FxHashMap<EntityId, u32> = FxHashMap::default();
    for &root in &roots {
        cancel.check()?;
        let closure = graph.reach(root, |_| true);
        steps += closure.iter().map(|symbol| graph.edges[symbol].len() + 1).sum::<usize>();
        if steps > MAX_STEPS {
            return Ok(Err("the kernels share a call graph too large to copy for each"));
        }
        closure.iter().for_each(|&symbol| *sharers.entry(symbol).or_default() += 1);
        closures.push(closure);
    }

    let weight = |symbol: EntityId| index.function(symbol).map_or(0, |function| function.weight);
    let stays_out_of_line = |symbol: EntityId| {
        weight(symbol) > 0
            && !index.has_attribute(symbol, "alwaysinline")
            && (!inlines
                || weight(symbol) > LARGE_WEIGHT
                || index.has_attribute(symbol, "noinline"))
    };
    let shared: FxHashSet<_> = (sharers.iter())
        .filter(|&(&symbol, &count)| count > 1 && stays_out_of_line(symbol))
        .map(|(&symbol, _)| symbol)
        .collect();

    let is_callable = |root: EntityId| index.function(root).is_some_and(|each| !each.is_kernel);
    // The host can hand a kernel the address of any exported function, and the kernel's registers
    // and stack must then suffice for it.
    let any_calls_indirectly =
        sharers.keys().any(|&each| index.function(each).is_some_and(|each| each.calls_indirectly));
    // LLVM lays out a function's LDS from the kernels that call it, and makes it trap without one.
    let is_lds = |&symbol: &EntityId| index.variable(symbol).is_some_and(|(_, parts)| parts.is_lds);
    let needing_kernels: FxHashMap<_, _> = (roots.iter().zip(&closures).enumerate())
        .filter(|(_, (root, closure))| is_callable(**root) && closure.iter().any(is_lds))
        .map(|(position, (&root, _))| (root, position))
        .collect();

    // Two more sets than roots: one for those bound by addresses, and one for plain data.
    let (by_address, data) = (roots.len(), roots.len() + 1);
    let mut sets = UnionFind::<usize>::new(roots.len() + 2);
    let mut first_to_need: FxHashMap<EntityId, usize> = FxHashMap::default();
    for (position, (&root, closure)) in roots.iter().zip(&closures).enumerate() {
        cancel.check()?;
        for &callee in closure.iter().filter_map(|symbol| needing_kernels.get(symbol)) {
            sets.union(position, callee);
        }
        if graph.address_taken.contains(&root)
            || (any_calls_indirectly && is_callable(root))
            || closure.iter().any(|symbol| graph.binding.contains(symbol))
        {
            sets.union(position, by_address);
        } else if index.variable(root).is_some() {
            sets.union(position, data);
        }
        let callees: Vec<_> =
            closure.iter().copied().filter(|each| *each != root && shared.contains(each)).collect();
        if callees.is_empty() {
            continue;
        }
        let own: u64 =
            graph.reach(root, |symbol| !shared.contains(&symbol)).into_iter().map(weight).sum();
        let total: u64 = closure.iter().copied().map(weight).sum();
        if total - own + FIXED_WEIGHT * callees.len() as u64 > SHARING_RATIO * (own + FIXED_WEIGHT)
        {
            // Only with those that share the callee whose copies would cost most. Joining through
            // every callee chains a whole module into one unit, and leaves the other cores idle.
            let saving = |&callee: &EntityId| {
                (
                    (weight(callee) + FIXED_WEIGHT) * u64::from(sharers[&callee] - 1),
                    index.name(callee),
                )
            };
            if let Some(callee) = callees.into_iter().max_by_key(saving) {
                sets.union(position, *first_to_need.entry(callee).or_insert(position));
            }
        }
    }

    let empty = || Group { roots: Vec::new(), reached: Vec::new(), reason: None, cost: 0 };
    let (mut groups, mut data_group, mut positions) = (Vec::new(), empty(), FxHashMap::default());
    for (position, (root, closure)) in roots.into_iter().zip(closures).enumerate() {
        let group = match sets.find_mut(position) {
            set if set == sets.find_mut(data) => &mut data_group,
            set => {
                let at = *positions.entry(set).or_insert(groups.len());
                if at == groups.len() {
                    let reason = (set == sets.find_mut(by_address)).then(|| BY_ADDRESS.to_owned());
                    groups.push(Group { reason, ..empty() });
                }
                &mut groups[at]
            }
        };
        group.roots.push(root);
        group.reached.extend(closure);
    }
    for group in &mut groups {
        group.reached.sort_unstable();
        group.reached.dedup();
        group.cost = FIXED_WEIGHT + group.reached.iter().copied().map(weight).sum::<u64>();
        let with_lds = group.roots.iter().find(|root| needing_kernels.contains_key(root));
        if let (None, Some(&function)) = (&group.reason, with_lds) {
            let name = index.name(function);
            group.reason = Some(format!("they call {name}, which is exported and uses LDS"));
        }
        let callees = group.reached.iter().copied().filter(|symbol| shared.contains(symbol));
        if let (None, Some(heaviest)) =
            (&group.reason, callees.max_by_key(|&each| weight(each) * u64::from(sharers[&each])))
        {
            let name = index.name(heaviest);
            group.reason = Some(format!(
                "they share callees that are not inlined and outweigh them, such as {name}"
            ));
        }
    }
    Ok(Ok(Groups { groups, data: data_group, edges: graph.edges }))
}

/// Whether the code object must hold it even if nothing refers to it.
fn is_root(index: &Index, symbol: EntityId) -> bool {
    let Some(header) = index.definition(symbol) else { return false };
    // Clang's mark of a translation unit. No runtime reads it, and it changes with every edit.
    let is_mark = index.name(symbol).starts_with("@__hip_cuid_");
    let is_lds = index.variable(symbol).is_some_and(|(_, parts)| parts.is_lds);
    !is_mark && !is_lds && (!header.is_discardable() || index.used.contains_key(&symbol))
}
