//! Runs one call's futures on the calling thread.
//!
//! Each call has its own runtime and connection, and no thread runs between calls. So there is nothing
//! that a `fork` could leave locked or half done, except the sessions under way, which the child leaves
//! alone.

use std::{
    pin::pin,
    process,
    time::{Duration, Instant},
};

use nix::sys::{
    signal::{SigSet, SigmaskHow, Signal},
    signalfd::{SfdFlags, SignalFd},
};
use pyo3::{exceptions::PyRuntimeError, prelude::*};
use tokio::{
    runtime::{Builder, Runtime},
    task::yield_now,
    time::timeout_at,
};

use crate::error::{DeadlineExceeded, ServerUnavailable};

/// How often Python gets to handle signals, and to cancel.
const TICK: Duration = Duration::from_millis(50);
/// Turns of the runtime in which a connection can tell the server that a call was dropped.
const LAST_TURNS: usize = 3;

pub struct Session {
    runtime: Runtime,
    process: u32,
    /// With the timeout that it comes from.
    limit: Option<(Instant, f64)>,
    /// It raises to cancel.
    check: Option<Py<PyAny>>,
}

impl Session {
    pub fn new(timeout: Option<f64>, check: Option<Py<PyAny>>) -> PyResult<Self> {
        let limit = timeout.and_then(|seconds| {
            let time = Duration::try_from_secs_f64(seconds.max(0.0)).ok()?;
            Some((Instant::now().checked_add(time)?, seconds))
        });
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime
            .map_err(|error| ServerUnavailable::new_err(format!("cannot begin a call: {error}")))?;
        Ok(Self { runtime, process: process::id(), limit, check })
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.limit.map(|(deadline, _)| deadline)
    }

    /// Other Python threads run meanwhile.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl Future<Output = T> + Send,
    ) -> PyResult<T> {
        if self.process != process::id() {
            return Err(PyRuntimeError::new_err("this call began before a fork, in the parent"));
        }
        let mut work = pin!(work);
        loop {
            let now = Instant::now();
            let until = self.deadline().map_or(now + TICK, |deadline| deadline.min(now + TICK));
            let step = async { timeout_at(until.into(), &mut work).await };
            if let Ok(result) = py.detach(|| self.block_on(step)) {
                return Ok(result);
            }
            if let Some((_, seconds)) = self.limit.filter(|&(deadline, _)| deadline <= until) {
                return Err(DeadlineExceeded::new_err(format!("no answer within {seconds:.3} s")));
            }
            py.check_signals()?;
            self.check.as_ref().map(|check| check.call0(py)).transpose()?;
        }
    }

    /// A write to a connection that has closed raises SIGPIPE, which the host may let end the process.
    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let pipe = SigSet::from(Signal::SIGPIPE);
        let before = pipe.thread_swap_mask(SigmaskHow::SIG_BLOCK);
        let result = self.runtime.block_on(work);
        if before.is_ok_and(|before| !before.contains(Signal::SIGPIPE)) {
            let pending =
                SignalFd::with_flags(&pipe, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC);
            _ = pending.map(|pending| pending.read_signal());
            _ = pipe.thread_unblock();
        }
        result
    }

    /// `held` is whatever lives in the runtime.
    pub fn end(self, held: impl Sized) {
        if self.process != process::id() {
            // The parent shares the descriptors, and to drop them would take them from its poller.
            return std::mem::forget((self.runtime, held));
        }
        self.block_on(async {
            drop(held);
            for _ in 0..LAST_TURNS {
                yield_now().await;
            }
        });
        // A look-up of a name cannot be interrupted.
        self.runtime.shutdown_background();
    }
}
