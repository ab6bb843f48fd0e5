//! Waits for one call's futures, as Python expects. Each call has its own runtime and connection.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use pyo3::{exceptions::PyRuntimeError, prelude::*};
use wavesmith_client::blocking::{Failure, Session};

use crate::error::{DeadlineExceeded, ServerUnavailable};

pub struct Waiter {
    session: Session,
    /// With the timeout that it comes from.
    limit: Option<(Instant, f64)>,
    /// It raises to cancel.
    check: Option<Py<PyAny>>,
}

impl Waiter {
    pub fn new(timeout: Option<f64>, check: Option<Py<PyAny>>) -> PyResult<Self> {
        let limit = timeout.and_then(|seconds| {
            let time = Duration::try_from_secs_f64(seconds.max(0.0)).ok()?;
            Some((Instant::now().checked_add(time)?, seconds))
        });
        let session =
            Session::new().map_err(|failure| ServerUnavailable::new_err(failure.to_string()))?;
        Ok(Self { session, limit, check })
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.limit.map(|(deadline, _)| deadline)
    }

    /// Other Python threads run meanwhile, and signals are handled.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl Future<Output = T> + Send,
    ) -> PyResult<T> {
        let mut work = pin!(work);
        loop {
            match (py.detach(|| self.session.advance(work.as_mut(), self.deadline())), self.limit) {
                (Ok(Some(result)), _) => return Ok(result),
                (Ok(None), _) => {}
                (Err(Failure::Deadline), Some((_, seconds))) => {
                    let text = format!("no answer within {seconds:.3} s");
                    return Err(DeadlineExceeded::new_err(text));
                }
                (Err(failure), _) => return Err(PyRuntimeError::new_err(failure.to_string())),
            }
            py.check_signals()?;
            self.check.as_ref().map(|check| check.call0(py)).transpose()?;
        }
    }

    /// `held` is whatever lives in the runtime.
    pub fn end(self, held: impl Send) {
        self.session.end(held);
    }
}
