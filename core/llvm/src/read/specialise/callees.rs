//! Rewrites the code that one kernel runs, and no other's.
//!
//! A function that anything else can reach is copied first. One that is called only through a pointer
//! stays general, which is always right.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::body_called_by;
use crate::api::{Function, Instruction, Module};

/// The kernel, and all that it calls by name.
pub fn of(kernel: Function<'_>) -> Vec<Function<'_>> {
    let (mut found, mut seen, mut next) = (vec![kernel], FxHashSet::default(), 0);
    while let Some(&function) = found.get(next) {
        found.extend(calls(function).map(|(_, callee)| callee).filter(|&it| seen.insert(it)));
        next += 1;
    }
    found
}

/// Gives the kernel its own version of each function that `is_chosen`, and returns those.
pub fn claim<'m>(
    module: &'m Module,
    kernel: Function<'m>,
    is_chosen: impl Fn(Function<'m>) -> bool,
) -> Vec<Function<'m>> {
    let reached = of(kernel);
    let chosen: Vec<_> = reached.iter().copied().filter(|&each| is_chosen(each)).collect();
    let mut callers: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for &function in &reached {
        calls(function).for_each(|(_, callee)| callers.entry(callee).or_default().push(function));
    }
    let leading = closure(chosen.clone(), |each| callers.get(&each).cloned().unwrap_or_default());

    // Each call is one use, so any further use comes from elsewhere.
    let is_known_elsewhere = |function: &Function<'m>| {
        !function.linkage().is_local() || function.users().count() > callers[function].len()
    };
    let exposed = reached[1..].iter().copied().filter(is_known_elsewhere).collect();
    let shared = closure(exposed, |each| calls(each).map(|(_, callee)| callee).collect());

    let mut copies = FxHashMap::default();
    for &model in reached.iter().filter(|each| leading.contains(each) && shared.contains(each)) {
        let copy = module.copy_function(model);
        copy.set_name(&[model.name(), b".specialised"].concat());
        copy.internalise();
        copies.insert(model, copy);
    }
    let own = |function| copies.get(&function).copied().unwrap_or(function);
    for &function in reached.iter().filter(|each| leading.contains(each)) {
        for (call, callee) in calls(own(function)) {
            call.set_operand(call.operands().len() - 1, own(callee).value());
        }
    }
    chosen.into_iter().map(own).collect()
}

fn calls<'m>(function: Function<'m>) -> impl Iterator<Item = (Instruction<'m>, Function<'m>)> {
    function.instructions().filter_map(|call| Some((call, body_called_by(call)?)))
}

fn closure<'m>(
    mut open: Vec<Function<'m>>,
    next: impl Fn(Function<'m>) -> Vec<Function<'m>>,
) -> FxHashSet<Function<'m>> {
    let mut found: FxHashSet<_> = open.iter().copied().collect();
    while let Some(function) = open.pop() {
        open.extend(next(function).into_iter().filter(|&each| found.insert(each)));
    }
    found
}
