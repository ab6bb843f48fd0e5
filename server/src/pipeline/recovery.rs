//! What happens after a fault of our own: one more attempt, whole and without our optimisations.
//!
//! Units that do not link may be the module's fault or the cutter's. The second attempt tells which.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use wavesmith_ir::{Code, Diagnostic, Severity, settings::Settings};

use super::{Run, attempt};
use crate::{
    error::Error,
    metrics::METRICS,
    report::{Reply, is_repeatable},
    request::CacheUse,
};

/// `sources` is the module, then its libraries. After a fault, the reply has a [`Code::Internal`].
pub async fn run(run: Arc<Run>, sources: Vec<Bytes>) -> Result<Reply, Error> {
    let mut first = attempt(&run, sources.clone()).await?;
    let (fault, link_error) = (first.report.fault().cloned(), run.link_error.get());
    if fault.is_none() && link_error.is_none() {
        return Ok(first);
    }

    let mut second = attempt(&Arc::new(cautious(&run)), sources).await?;
    let is_refused = second.report.is_refused();
    let fault = fault.or_else(|| link_error.filter(|_| !is_refused).map(blame_cutting));
    if fault.is_none() && second.report.fault().is_none() {
        // If the second was cut short, the refusal is in doubt, and these keep it out of the cache.
        let by_chance = |each: &Diagnostic| {
            !is_repeatable(std::slice::from_ref(each)) && !first.report.has(each.code)
        };
        let doubts: Vec<_> = second.report.diagnostics.into_iter().filter(by_chance).collect();
        first.report.diagnostics.extend(doubts);
        return Ok(first);
    }

    let outcome = if is_refused { "refused" } else { "recovered" };
    METRICS.internal_faults.get_or_create(&[("outcome", outcome)]).inc();
    // The message can quote the module, so it stays out of the log.
    tracing::error!(outcome, "a request met a fault in Wavesmith");
    if let Some(fault) = fault.filter(|_| second.report.fault().is_none()) {
        let note = "this is a fault in Wavesmith, so the module was compiled again, whole and \
                    without Wavesmith's own optimisations";
        let diagnostics = &mut second.report.diagnostics;
        let after_errors = diagnostics.partition_point(Diagnostic::is_error);
        diagnostics
            .insert(after_errors, Diagnostic { severity: Severity::Warning, ..fault }.note(note));
    }
    Ok(second)
}

fn blame_cutting(error: &Diagnostic) -> Diagnostic {
    Diagnostic::error(Code::Internal, format!("the module's units do not link: {}", error.message))
}

fn cautious(run: &Run) -> Run {
    Run {
        compiler: Arc::clone(&run.compiler),
        candidates: run.candidates.clone(),
        chosen: OnceLock::new(),
        crash: OnceLock::new(),
        link_error: OnceLock::new(),
        settings: Settings { cautious: true, ..run.settings.clone() },
        caller: run.caller,
        ticket: run.compiler.llvm_slots.ticket(run.caller),
        cache_use: CacheUse::Off,
        step_time: run.step_time,
        progress: run.progress.clone(),
    }
}
