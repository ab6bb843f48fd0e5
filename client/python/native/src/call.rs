//! One call of a Python client's.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use pyo3::{IntoPyObjectExt, prelude::*, pybacked::PyBackedBytes, types::PyBytes};
use wavesmith_client::{
    Batch, Bytes, Client, Compiled, Error, Lease, Retry, message_json, proto::StoreEntry,
};

use crate::{
    endpoint::Endpoint,
    error::exception,
    request::{Job, message},
    value_error,
    waiting::Waiter,
};

/// Whoever asks the store can also do the work, and should not wait long for it.
const STORE_RETRY: Retry = {
    let mut retry = Retry::times(3);
    retry.patience = Duration::ZERO;
    retry
};

type Output<'py> = (Bound<'py, PyBytes>, Vec<u8>);
type Entry<'py> = (Bound<'py, PyBytes>, Bound<'py, PyBytes>, String);

/// Closing it cancels what is left of a batch, and ends a lease.
#[pyclass]
pub struct Call {
    endpoint: Endpoint,
    waiter: Option<Waiter>,
    /// The lock is never taken. It is there since Python may share the object among threads.
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    batch: Option<Batch>,
    lease: Option<Lease>,
}

#[pymethods]
impl Call {
    #[new]
    fn new(endpoint: &Endpoint, timeout: Option<f64>, check: Option<Py<PyAny>>) -> PyResult<Self> {
        let waiter = Some(Waiter::new(timeout, check)?);
        Ok(Self { endpoint: endpoint.clone(), waiter, held: Mutex::default() })
    }

    fn compile<'py>(&self, py: Python<'py>, job: Job) -> PyResult<Output<'py>> {
        let request = job.into_request()?;
        Ok(output(py, self.ask(py, |it| async move { it.compile(&request).await })?))
    }

    fn start_batch(&mut self, py: Python<'_>, jobs: Vec<Job>) -> PyResult<()> {
        let requests = jobs.into_iter().map(Job::into_request).collect::<PyResult<Vec<_>>>()?;
        let batch = self.ask(py, |it| async move { Ok(it.compile_batch(&requests)) })?;
        held(&mut self.held).batch = Some(batch);
        Ok(())
    }

    /// A job's index, with its output or its exception.
    fn next_result(&mut self, py: Python<'_>) -> PyResult<Option<(usize, Py<PyAny>)>> {
        let (Some(waiter), Some(batch)) = (&self.waiter, &mut held(&mut self.held).batch) else {
            return Ok(None);
        };
        let Some((index, result)) = waiter.run(py, batch.next())? else { return Ok(None) };
        let outcome = match result {
            Ok(compiled) => output(py, compiled).into_py_any(py)?,
            Err(error) => exception(error).into_py_any(py)?,
        };
        Ok(Some((index, outcome)))
    }

    fn analyze(
        &self,
        py: Python<'_>,
        job: Job,
        values: bool,
        more_targets: Vec<String>,
    ) -> PyResult<Vec<u8>> {
        let mut request = job.into_request()?;
        (request.values, request.more_targets) = (values, more_targets);
        Ok(message_json(&self.ask(py, |it| async move { it.analyze(&request).await })?))
    }

    fn check_legality(&self, py: Python<'_>, request: &str) -> PyResult<Vec<u8>> {
        let request = message(request)?;
        Ok(message_json(&self.ask(py, |it| async move { it.check_legality(&request).await })?))
    }

    fn capabilities(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        Ok(message_json(&self.ask(py, |it| async move { it.capabilities().await })?))
    }

    fn status(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        Ok(message_json(&self.ask(py, |it| async move { it.status_with_retries().await })?))
    }

    fn fetch<'py>(&self, py: Python<'py>, keys: Vec<PyBackedBytes>) -> PyResult<Vec<Entry<'py>>> {
        let keys = keys.into_iter().map(Bytes::from_owner).collect();
        let found =
            self.ask(py, |it| async move { it.with_retry(STORE_RETRY).fetch(keys).await })?;
        Ok(found.into_iter().map(|each| entry(py, each)).collect())
    }

    /// The entry if there is one, and whether the caller may store it.
    fn claim<'py>(
        &mut self,
        py: Python<'py>,
        key: PyBackedBytes,
        seconds: f64,
    ) -> PyResult<(Option<Entry<'py>>, bool)> {
        let key = Bytes::from_owner(key);
        let time = Duration::try_from_secs_f64(seconds).map_err(value_error)?;
        let claim =
            self.ask(py, |it| async move { it.with_retry(STORE_RETRY).claim(key, time).await })?;
        held(&mut self.held).lease = claim.lease;
        Ok((claim.entry.map(|found| entry(py, found)), claim.may_store))
    }

    fn store(
        &self,
        py: Python<'_>,
        entries: Vec<(PyBackedBytes, PyBackedBytes, String)>,
    ) -> PyResult<()> {
        let own = |(key, code, json)| StoreEntry {
            key: Bytes::from_owner(key),
            code: Bytes::from_owner(code),
            json,
        };
        let entries = entries.into_iter().map(own).collect();
        self.ask(py, |it| async move { it.with_retry(STORE_RETRY).store(entries).await })
    }

    fn close(&mut self) {
        if let Some(waiter) = self.waiter.take() {
            waiter.end(std::mem::take(held(&mut self.held)));
        }
    }
}

impl Call {
    fn ask<T: Send, Answer: Future<Output = Result<T, Error>> + Send>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(Client) -> Answer + Send,
    ) -> PyResult<T> {
        let waiter = self.waiter.as_ref().ok_or_else(|| value_error("the call is closed"))?;
        let (endpoint, deadline) = (&self.endpoint, waiter.deadline());
        let work = async move {
            let client = endpoint.0.connect().await?;
            question(deadline.into_iter().fold(client, Client::with_deadline)).await
        };
        waiter.run(py, work)?.map_err(exception)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.close();
    }
}

fn held(held: &mut Mutex<Held>) -> &mut Held {
    held.get_mut().unwrap_or_else(PoisonError::into_inner)
}

fn output(py: Python<'_>, compiled: Compiled) -> Output<'_> {
    (PyBytes::new(py, &compiled.output), message_json(&compiled.report))
}

fn entry(py: Python<'_>, entry: StoreEntry) -> Entry<'_> {
    (PyBytes::new(py, &entry.key), PyBytes::new(py, &entry.code), entry.json)
}
