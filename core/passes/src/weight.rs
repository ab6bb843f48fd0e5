//! One scale for the findings of the passes: a static guess at the instructions that a wave wastes.

use std::{cmp::Reverse, hash::Hash};

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    cfg::Cfg,
    cycles::Cycles,
    view::{FunctionId, Module, ValueId},
};

use crate::frequency::Frequencies;

/// The most findings of one code, among [`rivals`].
const MAX_FINDINGS: usize = 32;
/// The waste that gets half of the greatest weight.
const HALF_WAY: u64 = 500;

/// The instructions of one function that have a cause in common.
pub struct Group<T> {
    pub function: FunctionId,
    /// The first of those that run most often, and what is known of it.
    pub hottest: ValueId,
    pub detail: T,
    pub count: usize,
    /// How often they run in all, for one call of the function.
    pub runs: u64,
}

/// In the order of their first instructions.
pub fn group<T: Copy, K: Hash + Eq>(
    module: &Module,
    id: FunctionId,
    instructions: Vec<(ValueId, T)>,
    cause: impl Fn(&T) -> K,
) -> Vec<Group<T>> {
    if instructions.is_empty() {
        return Vec::new();
    }
    let function = &module.functions[id];
    let cycles = Cycles::new(&Cfg::new(function));
    let frequencies = Frequencies::new(module, function, &cycles);
    let frequency = |value: ValueId| frequencies.of(function.values[value].block);
    // An access that the optimiser merged from two has no line, which would show the reader nothing.
    let has_line = |value: ValueId| function.values[value].position.is_some();
    let rank = |value| (frequency(value), has_line(value));
    let (mut groups, mut places) = (Vec::new(), FxHashMap::default());
    for (value, detail) in instructions {
        let place = *places.entry(cause(&detail)).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group { function: id, hottest: value, detail, count: 0, runs: 0 });
        }
        let group = &mut groups[place];
        group.count += 1;
        group.runs += frequency(value);
        if rank(value) > rank(group.hottest) {
            (group.hottest, group.detail) = (value, detail);
        }
    }
    groups
}

/// From 1 to 999, in the order of `waste`. A guess never outranks what the code generator counted.
pub fn weight(waste: u64) -> u32 {
    let waste = waste.min(u32::MAX.into());
    (1000 * waste / (waste + HALF_WAY)).max(1) as u32
}

/// Keeps those that waste most, in falling order. Equals stay in the order that they had. `judge` gives
/// a finding's function and waste.
pub fn keep_heaviest<T>(
    module: &Module,
    findings: &mut Vec<T>,
    judge: impl Fn(&T) -> (FunctionId, u64),
) {
    findings.sort_by_key(|finding| Reverse(judge(finding).1));
    let mut counts: FxHashMap<_, usize> = FxHashMap::default();
    findings.retain(|finding| {
        let count = counts.entry(rivals(module, judge(finding).0)).or_default();
        *count += 1;
        *count <= MAX_FINDINGS
    });
}

/// The same for all functions whose findings compete for room. In a batch, none may crowd out another's.
pub fn rivals(module: &Module, function: FunctionId) -> Option<FunctionId> {
    module.is_batch.then_some(function)
}
