//! What the steps of a request run on.

use std::{
    sync::{Arc, OnceLock, atomic::Ordering},
    time::{Duration, Instant},
};

use serde::de::DeserializeOwned;
use wavesmith_driver::{report::Report, study::Fate};
use wavesmith_ir::{
    Code, Diagnostic,
    cancel::{Cancel, Cancelled},
    settings::Settings,
};
use wavesmith_worker::protocol::Job;

use crate::{
    Config,
    cache::{Cache, Flights},
    error::Error,
    history::{History, Place},
    metrics::METRICS,
    progress::{Progress, Step},
    request::{CacheUse, Digest},
    tenants::{Tenant, Tenants},
    threads::Threads,
    toolchain::{Engine, Toolchain},
    workers::{Caller, Failure, Lease, Pool, Scheduler, Ticket, timed_out},
};

/// What all requests share.
pub struct Services {
    pub config: Config,
    pub toolchain: Toolchain,
    pub cache: Cache,
    pub baselines: super::Baselines,
    pub history: Arc<History>,
    /// The units that workers are compiling, each with its limit of time.
    pub unit_flights: Flights<Result<Fate, Failure>, Duration>,
    pub threads: Threads,
    pub llvm_slots: Arc<Scheduler>,
    /// Links are short. They have slots of their own, so that none waits behind a long batch.
    pub link_slots: Arc<Scheduler>,
    pub tenants: Arc<Tenants>,
}

/// One attempt at one request.
pub struct Run {
    pub services: Arc<Services>,
    /// Never empty.
    pub candidates: Vec<Arc<Engine>>,
    /// The one among them that reading chose.
    pub chosen: OnceLock<Arc<Engine>>,
    /// What the first worker that LLVM brought down said.
    pub crash: OnceLock<Diagnostic>,
    /// Held while it asks the prober, since its batches mostly have the same questions.
    pub asking: tokio::sync::Mutex<()>,
    /// Of the module, then its libraries.
    pub digests: Vec<Digest>,
    pub names: Vec<Arc<str>>,
    /// `None` if it is not recorded in the history.
    pub place: Option<Place>,
    /// Whether a client sent the module and waits for it, so that its misses count.
    pub is_clients: bool,
    pub settings: Settings,
    pub caller: Caller,
    pub ticket: Ticket,
    pub cache_use: CacheUse,
    pub step_time: Duration,
    pub progress: Progress,
}

impl Run {
    pub fn tenant(&self) -> &Tenant {
        &self.services.tenants[self.caller.tenant]
    }

    /// The second attempt, after a fault of ours.
    pub(super) fn cautious(&self) -> Self {
        Self {
            services: Arc::clone(&self.services),
            candidates: self.candidates.clone(),
            chosen: OnceLock::new(),
            crash: OnceLock::new(),
            asking: Default::default(),
            digests: self.digests.clone(),
            names: self.names.clone(),
            place: None,
            is_clients: self.is_clients,
            settings: Settings { cautious: true, is_recorded: false, ..self.settings.clone() },
            caller: self.caller,
            ticket: self.services.llvm_slots.ticket(self.caller),
            cache_use: CacheUse::Off,
            step_time: self.step_time,
            progress: self.progress.clone(),
        }
    }

    pub(super) fn lease(&self, pool: &Arc<Pool>) -> Lease {
        pool.lease(self.caller.tenant, self.step_time)
    }

    pub(super) fn engine(&self) -> &Engine {
        self.chosen.get().unwrap_or(&self.candidates[0])
    }

    /// Runs our own passes, under the same limit of time as a worker's step.
    pub(super) async fn on_pool<T: Send + 'static>(
        &self,
        step: Step,
        work: impl FnOnce(&Cancel) -> Result<T, Cancelled> + Send + 'static,
    ) -> Result<T, Failure> {
        self.progress.begin(step);
        let started = Instant::now();
        #[cfg(debug_assertions)]
        let work = super::sabotage::pass(work, step, &self.settings);
        let finished = tokio::time::timeout(self.step_time, self.services.threads.run(work)).await;
        record(step, started);
        Ok(finished.map_err(|_| timed_out(step, self.step_time))??)
    }

    /// Runs work that adds to the report, and takes about as long as copying `bytes`.
    pub(super) async fn add_to<T: Send + 'static>(
        &self,
        report: &mut Report,
        bytes: usize,
        work: impl FnOnce(&mut Report) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let mut draft = std::mem::take(report);
        let (result, done) =
            self.services.threads.run_if_large(bytes, move || (work(&mut draft), draft)).await?;
        *report = done;
        Ok(result)
    }

    pub(super) async fn call<T: DeserializeOwned + Send + 'static>(
        &self,
        lease: &mut Lease,
        step: Step,
        job: Job,
    ) -> Result<T, Failure> {
        self.progress.begin(step);
        let started = Instant::now();
        #[cfg(debug_assertions)]
        let job = super::sabotage::job(job, &self.settings);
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
        let decoded = self.services.threads.run_if_large(size, decode).await?;
        Ok(decoded
            .map_err(|error| Error::Internal(format!("a worker's reply is garbled: {error}")))?)
    }
}

fn record(step: Step, started: Instant) {
    let time = started.elapsed();
    METRICS.steps.observe(("step", step.name()), time);
    tracing::debug!(%step, micros = time.as_micros() as u64, "a step ended");
}
