//! Decides which kernels share a unit.
//!
//! That depends on the code alone, never on balance or on the number of workers, so an edit moves
//! no kernel that it does not touch from one unit to another, unless they share what was edited.

use std::collections::hash_map::Entry;

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    Phrase,
    cancel::{Cancel, Cancelled},
    say,
    view::SecondaryMap,
};

use crate::{
    Unit,
    graph::{Graph, Inlining, MAX_STEPS, SymbolId},
    placement::sort_roots,
};

/// What the code generator spends on any function, in instructions' worth.
const FIXED_WEIGHT: u64 = 100;
/// A function this long is taken to stay out of line.
const LARGE_WEIGHT: u64 = 2000;
/// A kernel stays with others once the callees that it shares weigh this many times its own code.
const SHARING_RATIO: u64 = 2;

pub struct Groups {
    /// Kernels and exported functions that compile together.
    pub units: Vec<Unit>,
    /// The one among them that has all addresses of functions.
    pub by_address: Option<usize>,
    /// The exported variables that hold no function's address.
    pub data: Unit,
}

pub fn group(
    graph: &Graph,
    inlines: bool,
    cancel: &Cancel,
) -> Result<Result<Groups, Phrase>, Cancelled> {
    let roots: Vec<_> = graph.symbols.keys().filter(|&symbol| graph.is_root(symbol)).collect();
    let (mut closures, mut steps) = (Vec::new(), 0);
    let mut sharers: SecondaryMap<SymbolId, u64> = SecondaryMap::new();
    for &root in &roots {
        cancel.check()?;
        let closure = graph.reach(root, |_| true);
        steps += closure.iter().map(|&symbol| graph[symbol].edges.len() + 1).sum::<usize>();
        if steps > MAX_STEPS {
            return Ok(Err(say::whole_for_call_graph()));
        }
        closure.iter().for_each(|&symbol| sharers[symbol] += 1);
        closures.push(closure);
    }
    let live = || graph.symbols.keys().filter(|&symbol| sharers[symbol] > 0);
    let (binding, address_taken) = addresses(graph, live());
    let heavy = Heavy::new(graph, &sharers, inlines);

    let is_callable = |root: SymbolId| graph[root].function().is_some_and(|each| !each.is_kernel);
    // The host can hand a kernel the address of any exported function, and the kernel's registers
    // and stack must then suffice for it.
    let any_calls_indirectly =
        live().any(|each| graph[each].function().is_some_and(|each| each.calls_indirectly));
    // LLVM lays out a function's LDS from the kernels that call it, and makes it trap without one.
    let needing_kernels: FxHashMap<_, _> = (roots.iter().zip(&closures).enumerate())
        .filter(|(_, (root, all))| is_callable(**root) && all.iter().any(|&it| graph[it].is_lds()))
        .map(|(position, (&root, _))| (root, position))
        .collect();

    // Two more sets than roots: one for those bound by addresses, and one for plain data.
    let (by_address, data) = (roots.len(), roots.len() + 1);
    let mut sets = UnionFind::<usize>::new(roots.len() + 2);
    let mut first_to_need: FxHashMap<SymbolId, usize> = FxHashMap::default();
    for (position, (&root, closure)) in roots.iter().zip(&closures).enumerate() {
        cancel.check()?;
        for &callee in closure.iter().filter_map(|symbol| needing_kernels.get(symbol)) {
            sets.union(position, callee);
        }
        if address_taken.contains(&root)
            || (any_calls_indirectly && is_callable(root))
            || closure.iter().any(|symbol| binding.contains(symbol))
        {
            sets.union(position, by_address);
        } else if graph[root].variable().is_some() {
            sets.union(position, data);
        }
        if let Some(callee) = heavy.outweighing(root, closure) {
            sets.union(position, *first_to_need.entry(callee).or_insert(position));
        }
        for &callee in closure.iter().filter(|each| heavy.borrowers.contains(each)) {
            sets.union(position, *first_to_need.entry(callee).or_insert(position));
        }
    }

    let (mut units, mut data_unit) = (Vec::new(), Unit::default());
    let mut positions = FxHashMap::default();
    for (position, (root, closure)) in roots.into_iter().zip(closures).enumerate() {
        let unit = match sets.find_mut(position) {
            set if set == sets.find_mut(data) => &mut data_unit,
            set => {
                let at = *positions.entry(set).or_insert(units.len());
                units.resize_with(units.len().max(at + 1), Unit::default);
                &mut units[at]
            }
        };
        unit.roots.push(root);
        unit.has_register_limit |= graph[root].function().is_some_and(|it| it.has_register_limit);
        unit.reached.extend(closure);
        unit.kernels.extend(graph[root].function().filter(|it| it.is_kernel).map(|it| it.id));
    }
    let by_address = positions.get(&sets.find_mut(by_address)).copied();
    for (position, unit) in units.iter_mut().enumerate() {
        unit.reached.sort_unstable();
        unit.reached.dedup();
        let with_lds = unit.roots.iter().find(|root| needing_kernels.contains_key(root));
        unit.is_loner = Some(position) == by_address || with_lds.is_some();
        let borrower = unit.reached.iter().find(|each| heavy.borrowers.contains(each));
        unit.reason = match (with_lds, borrower) {
            _ if unit.kernels.len() < 2 => None,
            _ if Some(position) == by_address => Some(say::together_by_address()),
            (Some(&function), _) => Some(say::together_for_lds(graph.label(function))),
            (None, Some(&callee)) => Some(say::together_for_pointer(graph.label(callee))),
            (None, None) => heavy.costliest(&unit.reached).map(|callee| {
                let name = graph.label(callee);
                say::together_for_weight(&name)
            }),
        };
    }
    Ok(Ok(Groups { units, by_address, data: data_unit }))
}

/// See [`crate::Cut::join`]. A loner has reasons to stay as it is, so it joins nobody, and a kernel with
/// a limit on registers only others that have one.
pub fn join(
    graph: &Graph,
    units: &[Unit],
    sets: &[(Vec<usize>, &str)],
) -> Vec<(Unit, Option<usize>)> {
    let (mut joined, mut causes) = (UnionFind::<usize>::new(units.len()), vec![None; units.len()]);
    for (members, callee) in sets {
        let mut firsts = [None; 2];
        for &member in members {
            if !units[member].is_loner {
                let first =
                    firsts[usize::from(units[member].has_register_limit)].get_or_insert(member);
                joined.union(member, *first);
            }
            causes[member].get_or_insert(callee);
        }
    }
    let (mut result, mut places) = (Vec::<(Unit, _)>::new(), FxHashMap::default());
    for (position, unit) in units.iter().enumerate() {
        let Some(callee) = causes[position] else {
            result.push((unit.clone(), Some(position)));
            continue;
        };
        match places.entry(joined.find_mut(position)) {
            Entry::Vacant(place) => {
                place.insert(result.len());
                result
                    .push((Unit { is_loner: true, is_self_contained: true, ..unit.clone() }, None));
            }
            Entry::Occupied(place) => {
                let (all, _) = &mut result[*place.get()];
                all.roots.extend(&unit.roots);
                all.reached.extend(&unit.reached);
                all.kernels.extend(&unit.kernels);
                all.reason = Some(say::together_for_calls(callee));
            }
        }
    }
    for (unit, _) in result.iter_mut().filter(|(_, origin)| origin.is_none()) {
        sort_roots(graph, &mut unit.roots);
        unit.kernels.sort_unstable();
        unit.reached.sort_unstable();
        unit.reached.dedup();
    }
    result
}

/// The symbols that hold or follow an address which means something in one unit only, and those
/// whose address that is.
fn addresses(
    graph: &Graph,
    symbols: impl Iterator<Item = SymbolId>,
) -> (FxHashSet<SymbolId>, FxHashSet<SymbolId>) {
    let (mut binding, mut taken) = (FxHashSet::default(), FxHashSet::default());
    for id in symbols {
        let symbol = &graph[id];
        let is_lds_in_data = |to| to != id && graph[to].is_lds() && symbol.variable().is_some();
        for edge in symbol.edges.iter().filter(|edge| edge.escapes) {
            if graph[edge.to].function().is_some() || is_lds_in_data(edge.to) {
                binding.insert(id);
                taken.insert(edge.to);
            }
        }
        if symbol.function().is_some_and(|function| function.calls_indirectly) {
            binding.insert(id);
        }
    }
    (binding, taken)
}

/// The shared callees that will stay out of line. Where they are most of a kernel's code, the kernel
/// is not worth caching apart, and they gain most from knowing all their callers.
struct Heavy<'g> {
    graph: &'g Graph,
    sharers: &'g SecondaryMap<SymbolId, u64>,
    callees: FxHashSet<SymbolId>,
    /// Those that are lent a variable. Only with all their callers can LLVM pass it in registers, or
    /// tell which memory it is in.
    borrowers: FxHashSet<SymbolId>,
}

impl<'g> Heavy<'g> {
    fn new(graph: &'g Graph, sharers: &'g SecondaryMap<SymbolId, u64>, inlines: bool) -> Self {
        let stays_out_of_line = |symbol: SymbolId| {
            let function = graph[symbol].function().filter(|_| graph[symbol].is_defined);
            function.is_some_and(|function| match function.inlining {
                Inlining::Always => false,
                Inlining::ByCost => !inlines || function.instructions > LARGE_WEIGHT,
                Inlining::Never => true,
            })
        };
        let shared = graph.symbols.keys().filter(|&symbol| sharers[symbol] > 1);
        let callees: FxHashSet<_> = shared.filter(|&each| stays_out_of_line(each)).collect();
        let live = graph.symbols.iter().filter(|(id, _)| inlines && sharers[*id] > 0);
        let lending = live.flat_map(|(_, symbol)| &symbol.edges).filter(|edge| edge.lends);
        let unrolls = |id: SymbolId| {
            let function = graph[id].function().filter(|it| it.inlining == Inlining::ByCost);
            sharers[id] > 1 && function.is_some_and(|function| function.work > LARGE_WEIGHT)
        };
        let borrowers = lending
            .map(|edge| edge.to)
            .filter(|&to| callees.contains(&to) || unrolls(to))
            .collect();
        Self { graph, sharers, callees, borrowers }
    }

    fn weight(&self, symbol: SymbolId) -> u64 {
        self.graph[symbol].function().map_or(0, |function| function.instructions)
    }

    /// The callee over which `root` joins others. Joining over every one would chain a whole module
    /// into one unit, and leave the other cores idle.
    fn outweighing(&self, root: SymbolId, closure: &[SymbolId]) -> Option<SymbolId> {
        let callees: Vec<_> =
            closure[1..].iter().copied().filter(|each| self.callees.contains(each)).collect();
        let costliest = self.costliest(&callees)?;
        let weigh = |symbols: &[SymbolId]| symbols.iter().map(|&it| self.weight(it)).sum::<u64>();
        let own = weigh(&self.graph.reach(root, |symbol| !self.callees.contains(&symbol)));
        let others = weigh(closure) - own + FIXED_WEIGHT * callees.len() as u64;
        (others > SHARING_RATIO * (own + FIXED_WEIGHT)).then_some(costliest)
    }

    /// The one among `symbols` whose copies would cost most.
    fn costliest(&self, symbols: &[SymbolId]) -> Option<SymbolId> {
        let saving = |&callee: &SymbolId| {
            let copies = self.sharers[callee] - 1;
            ((self.weight(callee) + FIXED_WEIGHT) * copies, &self.graph[callee].name)
        };
        symbols.iter().copied().filter(|each| self.callees.contains(each)).max_by_key(saving)
    }
}
