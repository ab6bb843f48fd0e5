//! Runs LLVM's pipeline, with the remedies for the faults that arise within it.
//!
//! Some precautions cost time or make the code worse, and only the result shows whether they are
//! needed. So the pipeline may have to start again. Each precaution changes at most once.

use super::{
    Surroundings, folded_reciprocal,
    segments::{self, Doubts},
    vast_index,
};
use crate::{api::Module, pipeline};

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
        return pipeline::run(around.machine, module, around.settings).map(|()| None);
    }
    let has_marks = !attempt.folds_reciprocals && folded_reciprocal::mark(module);
    let mut unforeseen = None;
    if vast_index::hide_doubtful(module, around)? {
        // Its warnings are the next run's too, if they still hold.
        unforeseen = module.context().clone().quietly(|| run(module, around, attempt.doubts))?;
        vast_index::reveal(module, around)?;
        vast_index::hide_doubtful(module, around)?;
    }
    if unforeseen.is_none() {
        unforeseen = run(module, around, attempt.doubts)?;
    }
    if let Some(signs) = unforeseen {
        return Ok(Some(Attempt { doubts: attempt.doubts | signs, ..attempt }));
    }
    let was_needless = has_marks && folded_reciprocal::unmark(module, around)?;
    Ok(was_needless.then_some(Attempt { folds_reciprocals: true, ..attempt }))
}

/// Returns the doubts that the result raises, unless they had all been seen to.
fn run(
    module: &mut Module,
    around: Surroundings<'_>,
    doubts: Doubts,
) -> Result<Option<Doubts>, String> {
    let rehearsed = segments::veil_those_at_risk(module, around, doubts)?;
    pipeline::run(around.machine, module, around.settings)?;
    segments::join_split_offsets(module, around.machine)?;
    let signs = Doubts::shown_by(module);
    if signs.any() {
        around.be_alone()?;
    }
    Ok((rehearsed | signs != rehearsed).then_some(signs))
}
