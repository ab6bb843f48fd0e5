//! Runs LLVM's pipeline, with the remedies for the faults that arise within it.
//!
//! Some precautions cost time or make the code worse, and only the result shows whether they are
//! needed. So the pipeline may have to start again. Each precaution changes at most once.

use super::{
    Surroundings, folded_reciprocal,
    segments::{self, Doubts},
    watch,
};
use crate::api::Module;

#[derive(Clone, Copy, Default)]
pub struct Attempt {
    /// Those that an earlier result has raised.
    doubts: Doubts,
    folds_reciprocals: bool,
}

/// Returns the attempt to make on the module as it was, if this result will not do.
pub fn optimise(
    module: &mut Module,
    around: Surroundings<'_>,
    attempt: Attempt,
) -> Result<Option<Attempt>, String> {
    if !around.settings.optimises() {
        return watch::optimise(module, around).map(|()| None);
    }
    let has_marks = !attempt.folds_reciprocals && folded_reciprocal::mark(module);
    let rehearsed = segments::veil_those_at_risk(module, around, attempt.doubts)?;
    watch::optimise(module, around)?;
    segments::join_split_offsets(module, around.machine)?;
    let signs = Doubts::shown_by(module);
    if signs.any() {
        around.be_alone()?;
    }
    if rehearsed | signs != rehearsed {
        return Ok(Some(Attempt { doubts: attempt.doubts | signs, ..attempt }));
    }
    let was_needless = has_marks && folded_reciprocal::unmark(module, around)?;
    Ok(was_needless.then_some(Attempt { folds_reciprocals: true, ..attempt }))
}
