//! Runs the code generator on a unit. If LLVM fails, the prober finds the instructions to blame, and
//! their refusals take the place of LLVM's own words.

use wavesmith_driver::batch::{Batch, Emit, Emitted};
use wavesmith_ir::{Code, Diagnostic, say};
use wavesmith_worker::protocol::Job;

use super::Run;
use crate::{
    progress::Step,
    workers::{Failure, Lease},
};

/// `wanted` ends with the code generator, and `input` is the batch of this unit alone.
pub async fn generate(
    run: &Run,
    lease: &mut Lease,
    wanted: Emit,
    input: Batch,
) -> Result<Emitted, Failure> {
    let is_llvms =
        |each: &Diagnostic| each.is_error() && matches!(each.code, Code::Llvm | Code::LlvmCrash);
    let result: Result<Emitted, _> = run.call(lease, Step::Emit, Job::Emit(wanted)).await;
    let others = match &result {
        Ok(emitted) if emitted.diagnostics.iter().any(is_llvms) => &emitted.diagnostics[..],
        Err(Failure::Refused(error)) if is_llvms(error) => &[],
        _ => return result,
    };

    let mut prober = run.lease(&run.engine().prober);
    match run
        .call::<Result<Vec<Diagnostic>, String>>(&mut prober, Step::Emit, Job::Blame(input))
        .await
    {
        Ok(Ok(blamed)) if blamed.is_empty() => match result {
            Err(Failure::Refused(error)) => Err(error.note(say::nothing_to_blame()).into()),
            _ => result,
        },
        Ok(Ok(mut diagnostics)) => {
            diagnostics.extend(others.iter().filter(|each| !is_llvms(each)).cloned());
            Ok(Emitted { diagnostics, ..Emitted::default() })
        }
        // The answer must not be cached, since another try may find the cause.
        _ => {
            let error = match result {
                Ok(emitted) => emitted.diagnostics.into_iter().find(is_llvms),
                Err(Failure::Refused(error)) => Some(*error),
                Err(failure) => return Err(failure),
            };
            let error = error.expect("LLVM has failed");
            Err(Diagnostic { code: Code::LlvmCrash, ..error }.into())
        }
    }
}
