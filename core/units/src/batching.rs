//! Shares units out among batches.
//!
//! More batches keep the workers busy to the end, but each compiles the shared functions again. All
//! costs here are guesses, in instructions, and a wrong one costs only time.

use std::{cmp::Reverse, hash::BuildHasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use wavesmith_ir::{edit::Role, view::SecondaryMap};

use crate::{
    Unit,
    graph::{Graph, Inlining, Kind, SymbolId},
};

/// What LLVM spends on any batch, on any kernel and on any other function.
const BATCH: u64 = 150;
const KERNEL: u64 = 60;
const FUNCTION: u64 = 6;
/// A shared function that is longer than this is taken to stay out of line.
const INLINED: u64 = 1500;
/// About two seconds. A longer batch holds up other requests, and fills the cache with what they
/// do not need.
const MAX_BATCH: u64 = 200_000;
/// The work that may be repeated, in percent: to use every worker, and to even out their loads.
const REPEATS_FOR_WORKERS: u64 = 30;
const REPEATS_FOR_BALANCE: u64 = 7;
const MAX_ROUNDS: usize = 3;
/// Work that is not repeated is worth this much imbalance, most of which later units make up for.
const AFFINITY: i64 = 4;

pub struct Costs {
    /// For each unit, the bundles that it reaches.
    units: Vec<Vec<usize>>,
    /// The cost of each set of symbols that the same units reach.
    bundles: Vec<u64>,
}

impl Costs {
    pub fn new(
        graph: &Graph,
        callees_first: &[Vec<SymbolId>],
        units: &[Unit],
        shared: &SecondaryMap<SymbolId, Option<Role>>,
        inlines: bool,
    ) -> Self {
        // What a call of each function adds to its caller.
        let mut inlined: SecondaryMap<SymbolId, u64> = SecondaryMap::new();
        let mut symbols: SecondaryMap<SymbolId, u64> = SecondaryMap::new();
        for &id in callees_first.iter().flatten().filter(|&&id| graph[id].is_defined) {
            let function = match &graph[id].kind {
                Kind::Function(function) => function,
                Kind::Variable(variable) => {
                    symbols[id] = if graph[id].is_lds() { 0 } else { variable.size / 256 };
                    continue;
                }
            };
            let calls = graph[id].edges.iter().map(|it| inlined[it.to] * u64::from(it.calls));
            let length = calls.fold(function.work, u64::saturating_add).min(MAX_BATCH);
            let is_inlined = match function.inlining {
                _ if graph.is_root(id) => false,
                Inlining::Always => true,
                Inlining::ByCost => {
                    inlines && (shared[id] != Some(Role::Shared) || length <= INLINED)
                }
                Inlining::Never => false,
            };
            inlined[id] = if is_inlined { length } else { 0 };
            symbols[id] = match (is_inlined, shared[id]) {
                (false, _) => KERNEL + length,
                _ if function.inlining == Inlining::Always => FUNCTION / 4,
                (true, Some(Role::Shared)) => 2 * FUNCTION + length / 3,
                (true, _) => FUNCTION + length / 6,
            };
        }

        let mut users: SecondaryMap<SymbolId, u64> = SecondaryMap::new();
        for (position, unit) in units.iter().enumerate() {
            unit.reached
                .iter()
                .for_each(|&id| users[id] = FxBuildHasher.hash_one((users[id], position + 1)));
        }
        let (mut by_users, mut bundles) = (FxHashMap::default(), Vec::new());
        for (id, &users) in users.iter().filter(|(_, users)| **users != 0) {
            let bundle = *by_users.entry(users).or_insert(bundles.len());
            bundles.resize(by_users.len(), 0);
            bundles[bundle] += symbols[id];
        }
        let reached = |unit: &Unit| {
            let bundles = unit.reached.iter().filter_map(|&id| by_users.get(&users[id]).copied());
            bundles.collect::<FxHashSet<_>>().into_iter().collect()
        };
        Self { units: units.iter().map(reached).collect(), bundles }
    }

    pub fn of(&self, units: &[usize]) -> u64 {
        let bundles: FxHashSet<_> = units.iter().flat_map(|&unit| &self.units[unit]).collect();
        BATCH + bundles.into_iter().map(|&bundle| self.bundles[bundle]).sum::<u64>()
    }

    /// The finest split that does not repeat too much.
    pub fn split(&self, mut units: Vec<usize>, workers: usize) -> Vec<Vec<usize>> {
        units.sort_by_cached_key(|&unit| Reverse(self.of(&[unit])));
        let together = self.of(&units);
        let fewest = together.div_ceil(MAX_BATCH) as usize;
        // Each round is half as long as the one before, so the last batches to end are short.
        let balanced = (2..=MAX_ROUNDS).rev().filter(|_| workers > 1).map(|rounds| {
            let round = |number| vec![1_u64 << number; workers.max(fewest)];
            ((0..rounds).rev().flat_map(round).collect(), REPEATS_FOR_BALANCE)
        });
        let halving = std::iter::successors(Some(workers), |count| Some(count / 2));
        let even = halving
            .take_while(|&count| count > fewest)
            .map(|count| (vec![1; count], REPEATS_FOR_WORKERS));
        let affordable = balanced.chain(even).find_map(|(shares, percent): (Vec<u64>, u64)| {
            let batches = self.fill(&units, &shares, together);
            let apart: u64 = batches.iter().map(|batch| self.of(batch)).sum();
            (apart * 100 <= together * (100 + percent)).then_some(batches)
        });
        affordable.unwrap_or_else(|| self.fill(&units, &vec![1; fewest], together))
    }

    /// Gives each unit, the costliest first, to the batch that has most of its callees and of room.
    fn fill(&self, units: &[usize], shares: &[u64], together: u64) -> Vec<Vec<usize>> {
        struct Batch {
            units: Vec<usize>,
            bundles: FxHashSet<usize>,
            room: i64,
        }
        let all_shares: u64 = shares.iter().sum();
        let empty = |share| Batch {
            units: Vec::new(),
            bundles: FxHashSet::default(),
            room: (together * share / all_shares) as i64,
        };
        let mut batches: Vec<_> = shares.iter().map(empty).collect();
        for &unit in units {
            let added = |batch: &Batch| {
                let lacking =
                    self.units[unit].iter().filter(|bundle| !batch.bundles.contains(bundle));
                lacking.map(|&bundle| self.bundles[bundle] as i64).sum::<i64>()
            };
            let best = batches.iter_mut().min_by_key(|batch| AFFINITY * added(batch) - batch.room);
            let batch = best.expect("there is at least one batch");
            batch.room -= added(batch);
            batch.bundles.extend(&self.units[unit]);
            batch.units.push(unit);
        }
        batches.into_iter().map(|batch| batch.units).filter(|units| !units.is_empty()).collect()
    }
}
