//! The way of a request that no cache could answer: read, plan, compile each unit, link.

mod link;
mod unit;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use rustc_hash::FxHashSet;
use serde::de::DeserializeOwned;
use wavesmith_ir::settings::Settings;
use wavesmith_worker::protocol::{Job, Read};

use crate::{
    compiler::Compiler,
    error::Error,
    progress::{Progress, Step},
    report::{Function, Reply, Report},
    toolchain::Engine,
    workers::{Caller, Failure, Lease, Ticket},
};

/// What every step of one request needs.
pub struct Run {
    pub compiler: Arc<Compiler>,
    pub engine: Arc<Engine>,
    pub settings: Settings,
    pub caller: Caller,
    pub ticket: Ticket,
    pub use_cache: bool,
    pub step_time: Duration,
    pub progress: Progress,
}

/// `sources` is the module, then its libraries.
pub async fn run(run: Arc<Run>, sources: Vec<Bytes>) -> Result<Reply, Error> {
    let mut report = Report {
        target: Some(run.settings.target),
        compiler: run.engine.identity.clone(),
        ..Report::default()
    };
    let output = match steps(&run, sources, &mut report).await {
        Ok(output) => output,
        Err(Failure::Refused(diagnostic)) => {
            report.diagnostics.push(*diagnostic);
            Bytes::new()
        }
        Err(Failure::Server(error)) => return Err(error),
    };
    let mut seen = FxHashSet::default();
    report.diagnostics.retain(|diagnostic| seen.insert(diagnostic.clone()));
    report.diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
    Ok(Reply { output: if report.is_refused() { Bytes::new() } else { output }, report })
}

async fn steps(
    run: &Arc<Run>,
    mut sources: Vec<Bytes>,
    report: &mut Report,
) -> Result<Bytes, Failure> {
    // The slot stays with the request until its first unit is done, so that it queues only once.
    let slot = run.ticket.slot(u64::MAX).await;
    let job =
        Job::Read { module: sources.remove(0), libraries: sources, settings: run.settings.clone() };
    let read: Read = run.call(&mut run.engine.pool.lease(run.step_time), Step::Read, job).await?;
    report.diagnostics = read.diagnostics;
    let Some(module) = read.module else { return Ok(Bytes::new()) };
    report.target = Some(module.machine.target);
    report.code_object_version = module.machine.code_object_version;

    run.progress.begin(Step::Plan);
    let functions: Vec<_> = module.summary.definitions().cloned().collect();
    let kernels =
        functions.iter().filter(|each| each.kernel).map(|each| each.name.clone()).collect();
    report.stats.functions_total = functions.len() as u32;
    report.functions = (functions.into_iter())
        .map(|each| Function {
            name: each.name,
            kernel: each.kernel,
            attributes: Vec::new(),
            divergent_values: Vec::new(),
        })
        .collect();
    if report.is_refused() && !run.settings.goal.is_analysis() {
        return Ok(Bytes::new());
    }

    report.stats.units_total = 1;
    run.progress.position().units_total = 1;
    let mut unit = unit::compile(run, slot, module.ir, module.machine).await?;
    run.progress.position().units_done = 1;
    report.diagnostics.append(&mut unit.diagnostics);
    if report.is_refused() || run.settings.goal.is_analysis() {
        return Ok(Bytes::new());
    }
    report.stats.units_compiled = 1;
    link::finish(run, vec![unit], kernels, report).await
}

impl Run {
    async fn call<T: DeserializeOwned + Send + 'static>(
        &self,
        lease: &mut Lease,
        step: Step,
        job: Job,
    ) -> Result<T, Failure> {
        self.progress.begin(step);
        let reply = lease.call(step, &job).await?;
        let (size, decode) = (reply.len(), move || postcard::from_bytes(&reply));
        let decoded = self.compiler.threads.run_if_large(size, decode).await?;
        Ok(decoded
            .map_err(|error| Error::Internal(format!("a worker's reply is garbled: {error}")))?)
    }
}
