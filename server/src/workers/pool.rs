//! Keeps warm workers of one kind, and replaces those that fail or have run for long.
//!
//! A worker serves one tenant for life. LLVM is not written for hostile input, and a module that
//! took a worker over could otherwise read and alter what others send after it.

use std::{
    os::unix::fs::MetadataExt,
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, AtomicUsize, Ordering},
    },
    time::Duration,
};

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use wavesmith_ir::settings::MAX_OUTPUT_BYTES;
use wavesmith_worker::{
    channel::{Afterwards, frame},
    protocol::{Job, Ready, Started, Startup},
};

use super::{
    failure::{self, Failure},
    memory::Watch,
    process::{Broken, Process},
};
use crate::{error::Error, metrics::METRICS, progress::Step, tenants::TenantId};

/// LLVM leaks a little with each job.
const MAX_JOBS: u32 = 10_000;
/// LLVM holds each element of an array in eight bytes while it reads or writes bitcode, in a vector
/// that doubles. A job this large gets memory in proportion, and a worker to itself.
const LARGE_JOB_BYTES: u64 = 16 << 20;
const MEMORY_FOR_EACH_BYTE: u64 = 24;
const START_TIME: Duration = Duration::from_secs(60);

/// What all the pools have in common.
#[derive(Clone)]
pub struct Policy {
    /// The most workers that a pool keeps idle.
    pub capacity: usize,
    /// While fewer workers than this are lent, one is kept ready for the next request.
    pub spare_below: usize,
    /// A worker that holds more after a job is replaced.
    pub idle_bytes: u64,
    pub watch: Arc<Watch>,
    /// Cancelled if the files that workers are started from ever change.
    pub outdated: CancellationToken,
}

pub struct Pool {
    program: PathBuf,
    startup: Startup,
    /// The program and library as they were when the server took its identity from them.
    files: Vec<FileState>,
    policy: Policy,
    /// The one that was used longest ago comes first.
    idle: Mutex<Vec<Process>>,
    lent: AtomicUsize,
    warming: AtomicUsize,
    failures: Arc<AtomicU64>,
}

type FileState = Option<(u64, u64, i64, i64)>;

impl Pool {
    /// Starts one worker, to learn what it is.
    pub async fn start(
        program: PathBuf,
        startup: Startup,
        policy: Policy,
    ) -> Result<(Arc<Self>, Ready), Error> {
        let (files, idle, lent, warming, failures) = Default::default();
        let mut pool = Self { program, startup, files, policy, idle, lent, warming, failures };
        pool.files = pool.file_states();
        let (process, ready) = pool.spawn().await?;
        pool.keep(process);
        Ok((Arc::new(pool), ready))
    }

    /// An empty pool of the same workers, but for their flags.
    pub fn with_flags(&self, flags: Vec<String>) -> Arc<Self> {
        Arc::new(Self {
            program: self.program.clone(),
            startup: Startup { flags, device_libraries: Vec::new(), ..self.startup.clone() },
            files: self.files.clone(),
            policy: self.policy.clone(),
            idle: Mutex::default(),
            lent: AtomicUsize::default(),
            warming: AtomicUsize::default(),
            failures: Arc::clone(&self.failures),
        })
    }

    /// Starts a worker in the background, so that no request has to wait for one.
    pub fn warm(self: &Arc<Self>) {
        // The runtime is gone if this comes from a lease that was dropped at exit.
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let pool = Arc::clone(self);
        pool.warming.fetch_add(1, Ordering::Relaxed);
        runtime.spawn(async move {
            match pool.spawn().await {
                Ok((process, _)) => pool.keep(process),
                Err(error) => tracing::warn!(%error, "cannot start a spare worker"),
            }
            pool.warming.fetch_sub(1, Ordering::Relaxed);
        });
    }

    /// The caller holds a slot of a [`super::Scheduler`], which is what bounds the workers.
    pub fn lease(self: &Arc<Self>, tenant: TenantId, step_time: Duration) -> Lease {
        self.lent.fetch_add(1, Ordering::Relaxed);
        Lease {
            tenant,
            pool: Arc::clone(self),
            process: None,
            step_time,
            extra_memory: 0,
            state: State::Fresh,
        }
    }

    /// Workers that crashed, ran into a limit or were stopped in mid-step.
    pub fn failures(&self) -> u64 {
        self.failures.load(Ordering::Relaxed)
    }

    async fn spawn(&self) -> Result<(Process, Ready), Error> {
        let fail = |reason: String| {
            Error::Unavailable(format!("cannot start {}: {reason}", self.program.display()))
        };
        if self.file_states() != self.files {
            // Its results would be cached under the identity of what was there before.
            self.policy.outdated.cancel();
            return Err(fail("it or its LLVM has been replaced, so the server is stopping".into()));
        }
        let ceiling =
            self.startup.memory_bytes.saturating_add(MEMORY_FOR_EACH_BYTE * MAX_OUTPUT_BYTES);
        let mut process = Process::spawn(
            &self.program,
            self.startup.probes.then_some("prober"),
            ceiling,
            &self.policy.watch,
        )
        .map_err(|error| fail(error.to_string()))?;
        let startup =
            frame(&Startup { memory_bytes: ceiling, ..self.startup.clone() }, Afterwards::Reuse)
                .map_err(|error| fail(error.to_string()))?;
        let Ok(Ok((reply, _))) = timeout(START_TIME, process.exchange(&startup)).await else {
            return Err(fail(format!("it did not answer. {}", process.stderr().trim())));
        };
        let started: Started =
            postcard::from_bytes(&reply).map_err(|error| fail(error.to_string()))?;
        let ready = started.map_err(fail)?;
        process.limit_memory(self.startup.memory_bytes).map_err(|error| fail(error.to_string()))?;
        Ok((process, ready))
    }

    fn file_states(&self) -> Vec<FileState> {
        let state = |path: &PathBuf| {
            let file = std::fs::metadata(path).ok()?;
            Some((file.ino(), file.size(), file.mtime(), file.mtime_nsec()))
        };
        vec![state(&self.program), state(&self.startup.library)]
    }

    fn keep(&self, process: Process) {
        let mut idle = self.idle();
        process.watched.is_idle.store(true, Ordering::Relaxed);
        idle.push(process);
        if idle.len() > self.policy.capacity {
            idle.remove(0);
        }
    }

    /// One of the tenant's own, or else one that has had no job.
    fn take(&self, tenant: TenantId) -> Option<Process> {
        let mut idle = self.idle();
        let find = |owner| idle.iter().rposition(|process| process.tenant == owner);
        let at = find(Some(tenant)).or_else(|| find(None))?;
        idle[at].watched.is_idle.store(false, Ordering::Relaxed);
        Some(idle.remove(at))
    }

    fn keep_a_spare(self: &Arc<Self>, tenant: TenantId) {
        let suits = |process: &Process| process.tenant.is_none_or(|owner| owner == tenant);
        if self.lent.load(Ordering::Relaxed) < self.policy.spare_below
            && self.warming.load(Ordering::Relaxed) == 0
            && !self.idle().iter().any(suits)
        {
            self.warm();
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The use of one worker for some steps. Dropping it in mid-step kills the worker, which is how a
/// cancelled request stops LLVM.
pub struct Lease {
    tenant: TenantId,
    pool: Arc<Pool>,
    process: Option<Process>,
    step_time: Duration,
    extra_memory: u64,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// No job has been answered, so any worker will do.
    Fresh,
    InStep,
    Answered(Afterwards),
}

impl Lease {
    /// Returns the encoded reply.
    pub async fn call(&mut self, step: Step, job: &Job) -> Result<Vec<u8>, Failure> {
        let job =
            frame(job, Afterwards::Reuse).map_err(|error| Error::Internal(error.to_string()))?;
        let is_first = self.state == State::Fresh;
        loop {
            let waiting = self.process.take().or_else(|| self.pool.take(self.tenant));
            let was_idle = is_first && waiting.is_some();
            let process = self.process.insert(match waiting {
                Some(process) => process,
                None => self.pool.spawn().await?.0,
            });
            process.tenant = Some(self.tenant);
            if is_first {
                self.pool.keep_a_spare(self.tenant);
            }
            if job.len() as u64 > LARGE_JOB_BYTES {
                self.extra_memory = self.extra_memory.max(MEMORY_FOR_EACH_BYTE * job.len() as u64);
                // If it has died, the exchange will say so.
                _ = process
                    .limit_memory(self.pool.startup.memory_bytes.saturating_add(self.extra_memory));
            }
            self.state = State::InStep;
            let diagnostic = match timeout(self.step_time, process.exchange(&job)).await {
                Ok(Ok((reply, afterwards))) => {
                    self.state = State::Answered(afterwards);
                    return Ok(reply);
                }
                Ok(Err(Broken::Before(error))) if was_idle => {
                    tracing::warn!(%error, "an idle worker had died");
                    self.pool.failures.fetch_add(1, Ordering::Relaxed);
                    METRICS.worker_restarts.inc();
                    (self.process, self.state) = (None, State::Fresh);
                    continue;
                }
                Ok(Err(_)) => {
                    let status = process.exit_status().await;
                    let memory = self.pool.startup.memory_bytes.saturating_add(self.extra_memory);
                    match process.watched.verdict.get() {
                        Some(&verdict) => failure::ended_for_memory(step, verdict),
                        None => failure::died(step, status, &process.stderr(), memory),
                    }
                }
                Err(_) => failure::timed_out(step, self.step_time),
            };
            // The message can quote the module, so it stays out of the log.
            tracing::warn!(
                event = "worker-lost", %step, code = diagnostic.code.name(),
                "a worker was lost"
            );
            return Err(diagnostic.into());
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.lent.fetch_sub(1, Ordering::Relaxed);
        let Some(process) = self.process.take() else { return };
        let is_worn = || {
            self.extra_memory > 0
                || process.jobs >= MAX_JOBS
                || process.watched.bytes() > self.pool.policy.idle_bytes
        };
        if self.state == State::Answered(Afterwards::Reuse) && !is_worn() {
            return self.pool.keep(process);
        }
        if self.state == State::InStep {
            self.pool.failures.fetch_add(1, Ordering::Relaxed);
        }
        drop(process);
        METRICS.worker_restarts.inc();
        self.pool.warm();
    }
}
