//! Leads a diagnostic out of a library's function that was not inlined, to the user's call of it.
//!
//! A function may be compiled for several units at once, so what is found in it must owe nothing to
//! its callers. Each unit therefore keeps its calls, and they are added once the files are known.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use wavesmith_ir::{Diagnostic, Location, view::Module};

/// The most calls that are added to a location.
const MAX_CALLS: usize = 32;

/// The first call of one function in another.
#[derive(Clone, Serialize, Deserialize)]
pub struct CallSite {
    pub caller: String,
    callee: String,
    pub location: Location,
}

/// None without debug information.
pub fn list(module: &Module) -> Vec<CallSite> {
    let mut sites = Vec::new();
    for (_, caller) in module.definitions().filter(|(_, function)| function.position.is_some()) {
        let mut seen = FxHashSet::default();
        for (_, call) in caller.instructions().filter(|(_, call)| call.position.is_some()) {
            let Some(callee) = module.callee(call).filter(|&id| seen.insert(id)) else { continue };
            let callee = &module.functions[callee];
            let location = callee.is_defined().then(|| module.location(call.position)).flatten();
            let (caller, callee) = (caller.name(), callee.name());
            let site =
                |location| CallSite { caller: caller.into(), callee: callee.into(), location };
            sites.extend(location.map(site));
        }
    }
    sites
}

/// Whether [`lead_out`] could change it.
pub fn is_outside(diagnostic: &Diagnostic) -> bool {
    diagnostic.location.as_ref().is_none_or(Location::is_in_library)
        && diagnostic.function.is_some()
}

/// Takes the shortest way to a line of the user's. A function without debug information, as those of
/// the device libraries are, has only the call to show.
pub fn lead_out(diagnostics: &mut [Diagnostic], sites: &[CallSite]) {
    if sites.is_empty() || !diagnostics.iter().any(is_outside) {
        return;
    }
    let mut sites: Vec<_> = sites.iter().collect();
    sites.sort_by_key(|site| (&site.caller, &site.callee));
    let (own, others): (Vec<_>, Vec<_>) =
        sites.into_iter().partition(|it| !it.location.is_in_library());
    let mut calls_in = FxHashMap::<&str, Vec<_>>::default();
    others.into_iter().for_each(|site| calls_in.entry(&site.caller).or_default().push(site));
    // For each function, its call on the way from the user's code, and whether that is the user's.
    let mut ways = FxHashMap::default();
    let mut pending: VecDeque<_> = own.into_iter().map(|site| (site, true)).collect();
    while let Some((site, is_own)) = pending.pop_front() {
        if !ways.contains_key(site.callee.as_str()) {
            ways.insert(site.callee.as_str(), (site, is_own));
            let calls = calls_in.get(site.callee.as_str()).into_iter().flatten();
            pending.extend(calls.map(|&call| (call, false)));
        }
    }

    for diagnostic in diagnostics.iter_mut().filter(|each| is_outside(each)) {
        let first = diagnostic.function.as_deref().and_then(|name| ways.get(name));
        let way = std::iter::successors(first, |(site, is_own)| {
            ways.get(&*site.caller).filter(|_| !is_own)
        });
        for (CallSite { location: call, .. }, _) in way.take(MAX_CALLS) {
            let inner = diagnostic.location.take();
            diagnostic.location = Some(inner.map_or_else(|| call.clone(), |it| it.called_at(call)));
        }
    }
}
