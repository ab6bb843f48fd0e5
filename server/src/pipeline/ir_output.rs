//! The emit step when the output is IR, which is wanted most when the code generator fails on it.
//!
//! The code generator then runs only for the kernels' figures. Whatever stops it, or would, is a
//! warning.

use wavesmith_ir::{Code, Diagnostic, Severity, diagnostic::any_error, edit::Edits};
use wavesmith_worker::protocol::{Emitted, Job, UnitInput};

use super::{Run, generate::generate, unit::CompiledUnit};
use crate::{
    progress::Step,
    workers::{Failure, Lease},
};

/// `unit` holds what the checks found after the optimiser. The result has no object if anything failed.
pub async fn emit(
    run: &Run,
    lease: &mut Lease,
    edits: Edits,
    input: UnitInput,
    mut unit: CompiledUnit,
) -> Result<CompiledUnit, Failure> {
    let finished: Emitted = run.call(lease, Step::Emit, Job::Finish(edits)).await?;
    unit.diagnostics.extend(finished.diagnostics);
    if finished.text.is_empty() || unit.diagnostics.iter().any(|each| each.code == Code::SizeLimit)
    {
        return Ok(unit);
    }
    unit.text = finished.text;

    if !any_error(&unit.diagnostics) {
        match generate(run, lease, Job::Generate, input).await {
            Ok(Emitted { diagnostics, object, .. }) => {
                unit.diagnostics.extend(diagnostics);
                unit.object = object;
            }
            // Another try would give the figures too.
            Err(Failure::Refused(error)) if error.code == Code::WorkerKilled => {
                return Err((*error).into());
            }
            Err(Failure::Refused(error)) => unit.diagnostics.push(*error),
            Err(failure) => return Err(failure),
        }
    }
    if demote(&mut unit.diagnostics) {
        unit.object.clear();
    }
    Ok(unit)
}

/// Makes warnings of errors that leave the IR intact, and says whether there were any.
pub fn demote(diagnostics: &mut [Diagnostic]) -> bool {
    let errors =
        diagnostics.iter_mut().filter(|each| each.is_error() && each.code != Code::Internal);
    let mut found = false;
    for error in errors {
        error.severity = Severity::Warning;
        error.notes.push("no code can be made from this IR, so the report has no kernels".into());
        found = true;
    }
    found
}
