//! Puts a report's diagnostics in order.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{Code, Diagnostic, Severity, say};

/// A mistake in a shared callee shows in every unit. This many of a kind tell the story.
const MAX_FINDINGS_OF_A_KIND: usize = 100;

/// Drops repeats, puts the gravest and weightiest first, and cuts long runs short. Legality's findings are a list
/// of what to fix or what is missing from the output, so those are kept whole.
pub fn tidy(diagnostics: &mut Vec<Diagnostic>) {
    let mut seen = FxHashSet::default();
    diagnostics.retain(|diagnostic| seen.insert(diagnostic.clone()));
    diagnostics.sort_by_key(|diagnostic| (diagnostic.severity, Reverse(diagnostic.weight)));
    // The copies of a callee give one finding, though each unit's chain ends in its own kernel.
    let mut findings = FxHashSet::default();
    diagnostics.retain(|each| {
        let place = || (each.function.clone(), each.location.clone(), each.instruction.clone());
        each.weight == 0 || findings.insert((each.message.clone(), place()))
    });
    let mut counts: FxHashMap<(Severity, Code), usize> = FxHashMap::default();
    diagnostics.retain(|diagnostic| {
        let count = counts.entry((diagnostic.severity, diagnostic.code)).or_default();
        let is_list = matches!(
            diagnostic.code,
            Code::IllegalFeature | Code::IllegalIntrinsic | Code::FunctionDropped
        );
        *count += usize::from(!is_list);
        *count <= MAX_FINDINGS_OF_A_KIND
    });
    for diagnostic in diagnostics.iter_mut().rev() {
        let count = counts.remove(&(diagnostic.severity, diagnostic.code)).unwrap_or(0);
        if count > MAX_FINDINGS_OF_A_KIND {
            diagnostic.notes.push(say::more_of_kind(count - MAX_FINDINGS_OF_A_KIND));
        }
    }
}
