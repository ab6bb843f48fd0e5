//! Lays what functions spill to the kernels that can run them.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    call_graph::CallGraph,
    code_object::CalleeSpills,
    references::Reach,
    settings::Settings,
    view::{EntitySet, Function, FunctionId, Module},
};

use super::profile::{FRAME_SLACK, needs_frame};

/// A kernel lists this many callees. Any others are summed up in one more entry, without a name.
const MAX_LISTED: usize = 64;

#[derive(Default)]
pub struct Callees {
    /// Each with whether it makes calls itself.
    by_name: FxHashMap<String, (FunctionId, bool)>,
    /// What each kernel can run.
    reached: FxHashMap<String, EntitySet<FunctionId>>,
}

impl Callees {
    pub fn of(module: &Module, settings: &Settings) -> Self {
        let calls = |it: &Function| it.instructions().any(|(_, value)| needs_frame(module, value));
        let callees = module.definitions().filter(|(_, function)| !function.is_kernel());
        let by_name: FxHashMap<_, _> =
            callees.map(|(id, it)| (it.name().to_owned(), (id, calls(it)))).collect();
        if by_name.is_empty() {
            return Self::default();
        }
        let is_blind = |function: &Function| {
            let mut values = function.instructions().map(|(_, value)| value);
            values.any(|value| value.called_operand().is_some_and(|it| it.value().is_some()))
        };
        let blind = module.definitions().filter(|(_, function)| is_blind(function));
        let blind: Vec<_> = blind.map(|(id, _)| id).collect();
        let targets = LazyCell::new(|| {
            let graph = CallGraph::new(module, settings);
            let ids = by_name.values().map(|&(id, _)| id);
            // A shared function has callers in other batches, but all of them call it by name.
            let unshared = ids.filter(|&id| module.functions[id].shared_as.is_none());
            unshared.filter(|&id| graph.has_unknown_callers(module, id)).collect::<Vec<_>>()
        });
        let reached = module.kernels().map(|(id, kernel)| {
            let mut reach = Reach::from_functions(module, [id]);
            if blind.iter().any(|&id| reach.functions.contains(id)) {
                reach = Reach::from_functions(module, targets.iter().copied().chain([id]));
            }
            (kernel.name().to_owned(), reach.functions)
        });
        let reached = reached.collect();
        Self { by_name, reached }
    }

    /// Those of `all` that `kernel` can run, the worst first. The few bytes in which a function keeps
    /// its return address over a call are no spill.
    pub fn spills(&self, kernel: &str, all: &[CalleeSpills]) -> Vec<CalleeSpills> {
        let Some(reached) = self.reached.get(kernel) else { return Vec::new() };
        let own = all.iter().filter_map(|each| {
            let &(id, calls) = self.by_name.get(&each.function)?;
            let is_frame = calls && each.spills == 0 && each.bytes <= FRAME_SLACK;
            (reached.contains(id) && !is_frame).then_some(each)
        });
        let mut own: Vec<_> = own.collect();
        own.sort_by_key(|each| (std::cmp::Reverse((each.spills, each.bytes)), &each.function));
        let rest = own.iter().skip(MAX_LISTED).fold(None, |sum: Option<CalleeSpills>, each| {
            let CalleeSpills { function, spills, bytes } = sum.unwrap_or_default();
            let spills = spills.saturating_add(each.spills);
            Some(CalleeSpills { function, spills, bytes: bytes.saturating_add(each.bytes) })
        });
        own.into_iter().take(MAX_LISTED).cloned().chain(rest).collect()
    }
}
