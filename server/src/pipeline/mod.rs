//! The way of a request that the reply cache could not answer: read, plan, compile each unit, link.

mod functions;
mod generate;
mod ir_output;
mod keep_ir;
mod legality;
mod link;
mod plan;
mod read;
mod recovery;
#[cfg(debug_assertions)]
mod sabotage;
mod target_id;
mod unit;

use std::{
    cmp::Reverse,
    sync::{Arc, OnceLock, atomic::Ordering},
    time::{Duration, Instant},
};

use bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::DeserializeOwned;
use wavesmith_ir::{
    Code, Diagnostic, Severity,
    cancel::{Cancel, Cancelled},
    settings::{Goal, Settings},
};
use wavesmith_worker::protocol::Job;

pub use recovery::run;
pub use unit::UnitFlights;

use crate::{
    compiler::Compiler,
    error::Error,
    metrics::METRICS,
    progress::{Progress, Step},
    report::{Reply, Report},
    request::CacheUse,
    tenants::Tenant,
    toolchain::Engine,
    workers::{Caller, Failure, Lease, Pool, Ticket, timed_out},
};

/// A mistake in a shared callee shows in every unit. This many of a kind tell the story.
const MAX_FINDINGS_OF_A_KIND: usize = 100;

/// What every step of one request needs.
pub struct Run {
    pub compiler: Arc<Compiler>,
    /// Never empty.
    pub candidates: Vec<Arc<Engine>>,
    /// The one among them that reading chose.
    pub chosen: OnceLock<Arc<Engine>>,
    /// What the first worker that LLVM brought down said.
    pub crash: OnceLock<Diagnostic>,
    /// Why the units of a module that was cut did not link. Cutting may be to blame.
    pub link_error: OnceLock<Diagnostic>,
    pub settings: Settings,
    pub caller: Caller,
    pub ticket: Ticket,
    pub cache_use: CacheUse,
    pub step_time: Duration,
    pub progress: Progress,
}

async fn attempt(run: &Arc<Run>, sources: Vec<Bytes>) -> Result<Reply, Error> {
    let mut report = Report {
        target: Some(run.settings.target),
        compiler: run.engine().identity.clone(),
        details: run.settings.details,
        ..Report::default()
    };
    let output = match steps(run, sources, &mut report).await {
        Ok(output) => output,
        Err(Failure::Refused(diagnostic)) => {
            report.diagnostics.push(*diagnostic);
            Bytes::new()
        }
        Err(Failure::Server(Error::Internal(message))) => {
            report.diagnostics.push(Diagnostic::error(Code::Internal, message));
            Bytes::new()
        }
        Err(Failure::Server(error)) => return Err(error),
    };
    tidy(&mut report.diagnostics);
    Ok(Reply { output: if report.is_refused() { Bytes::new() } else { output }, report })
}

async fn steps(run: &Arc<Run>, sources: Vec<Bytes>, report: &mut Report) -> Result<Bytes, Failure> {
    let is_analysis = run.settings.goal.is_analysis();
    // The slot stays with the request until its first unit is done, so that it queues only once.
    let queued = Instant::now();
    let slot = run.ticket.slot(u64::MAX).await;
    METRICS.queue_wait.observe(queued.elapsed());
    let (engine, read) = read::read(run, sources).await?;
    report.compiler = run.chosen.get_or_init(|| engine).identity.clone();
    report.diagnostics = read.diagnostics;
    let Some(mut module) = read.module else { return Ok(Bytes::new()) };
    let is_ir = run.settings.goal == Goal::Llvm;
    let has_no_code = is_ir && ir_output::demote(&mut report.diagnostics);
    report.target = Some(module.machine.target);
    report.code_object_version = module.machine.code_object_version;
    report.register_limits = std::mem::take(&mut module.register_limits);
    let incompatible = std::mem::take(&mut module.incompatible);

    let plan = plan::plan(run, module, report).await?;
    if report.is_refused() && !is_analysis {
        return Ok(Bytes::new());
    }

    let mut units = unit::compile_all(run, slot, &plan, &mut report.stats).await?;
    report.diagnostics.extend(units.iter_mut().flat_map(|unit| unit.diagnostics.drain(..)));
    note_dropped(&mut report.diagnostics, incompatible);
    if is_analysis || run.settings.details {
        let mut functions = std::mem::take(&mut report.functions);
        let found: Vec<_> =
            units.iter_mut().map(|unit| std::mem::take(&mut unit.functions)).collect();
        let merge = move |_: &_| {
            functions::merge(&mut functions, found);
            Ok(functions)
        };
        report.functions = run.compiler.threads.run(merge).await?;
    }
    if is_analysis || report.is_refused() {
        return Ok(Bytes::new());
    }
    if has_no_code || (is_ir && units[0].object.is_empty()) {
        return Ok(units[0].text.clone());
    }
    let output = link::finish(run, units, report).await?;
    if let Some(error) = report.diagnostics.iter().find(|each| each.is_error() && plan.is_cut())
        && matches!(error.code, Code::Link | Code::UndefinedSymbol | Code::KernelNotExported)
    {
        _ = run.link_error.set(error.clone());
    }
    Ok(output)
}

/// An incompatible function that no unit complained of was gone before any could.
fn note_dropped(diagnostics: &mut Vec<Diagnostic>, mut incompatible: Vec<Diagnostic>) {
    let is_verdict =
        |each: &&Diagnostic| matches!(each.code, Code::IllegalFeature | Code::FunctionDropped);
    let judged: FxHashSet<_> =
        diagnostics.iter().filter(is_verdict).map(|each| &each.function).collect();
    incompatible.retain(|remark| !judged.contains(&remark.function));
    diagnostics.append(&mut incompatible);
}

/// Drops repeats, puts the gravest and weightiest first, and cuts long runs short. Legality's findings are a list
/// of what to fix or what is missing from the output, so those are kept whole.
fn tidy(diagnostics: &mut Vec<Diagnostic>) {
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
            diagnostic
                .notes
                .push(format!("and {} more of this kind", count - MAX_FINDINGS_OF_A_KIND));
        }
    }
}

impl Run {
    pub fn tenant(&self) -> &Tenant {
        &self.compiler.tenants[self.caller.tenant]
    }

    fn lease(&self, pool: &Arc<Pool>) -> Lease {
        pool.lease(self.caller.tenant, self.step_time)
    }

    fn engine(&self) -> &Engine {
        self.chosen.get().unwrap_or(&self.candidates[0])
    }

    /// Runs our own passes, under the same limit of time as a worker's step.
    async fn on_pool<T: Send + 'static>(
        &self,
        step: Step,
        work: impl FnOnce(&Cancel) -> Result<T, Cancelled> + Send + 'static,
    ) -> Result<T, Failure> {
        self.progress.begin(step);
        let started = Instant::now();
        #[cfg(debug_assertions)]
        let work = sabotage::pass(work, step, &self.settings);
        let finished = tokio::time::timeout(self.step_time, self.compiler.threads.run(work)).await;
        record(step, started);
        Ok(finished.map_err(|_| timed_out(step, self.step_time))??)
    }

    async fn call<T: DeserializeOwned + Send + 'static>(
        &self,
        lease: &mut Lease,
        step: Step,
        job: Job,
    ) -> Result<T, Failure> {
        self.progress.begin(step);
        let started = Instant::now();
        #[cfg(debug_assertions)]
        let job = sabotage::job(job, &self.settings);
        let reply = lease.call(step, &job).await;
        record(step, started);
        if let Err(Failure::Refused(error)) = &reply {
            self.tenant().counters.worker_failures.fetch_add(1, Ordering::Relaxed);
            if matches!(error.code, Code::LlvmCrash | Code::Llvm) {
                _ = self.crash.set(Diagnostic::clone(error));
            }
        }
        let reply = reply?;
        let (size, decode) = (reply.len(), move || postcard::from_bytes(&reply));
        let decoded = self.compiler.threads.run_if_large(size, decode).await?;
        Ok(decoded
            .map_err(|error| Error::Internal(format!("a worker's reply is garbled: {error}")))?)
    }
}

fn record(step: Step, started: Instant) {
    let time = started.elapsed();
    METRICS.steps.observe(("step", step.name()), time);
    tracing::debug!(%step, micros = time.as_micros() as u64, "a step ended");
}
