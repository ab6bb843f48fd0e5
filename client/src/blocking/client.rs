//! A blocking client that keeps its connections between calls.

use std::{
    iter,
    pin::pin,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use super::{Endpoint, Failure, Session};
use crate::{Batch, Compiled, Error, Request};

const MAX_IDLE_LINES: usize = 64;
/// Nobody answers pings on an idle line, so after this long the server may have given it up.
const MAX_IDLE_TIME: Duration = Duration::from_secs(10);

/// Any number of threads may call it at once, and so may the child of a `fork`. Each call under way
/// has a connection to itself.
pub struct Client {
    endpoint: Endpoint,
    /// Nobody waits for these locks, which a `fork` may leave held.
    idle: Box<[Mutex<Option<Box<Line>>>]>,
}

/// When a call stops waiting. The server then stops its work.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Limit<'a> {
    pub deadline: Option<Instant>,
    /// Another thread sets it to cancel the call.
    pub cancelled: Option<&'a AtomicBool>,
}

/// A connection, with the runtime that it lives in.
struct Line {
    /// Absent only while the line is dropped.
    session: Option<Session>,
    client: Option<crate::Client>,
    batch: Option<Batch>,
    last_used: Instant,
}

impl Client {
    /// The first call connects.
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, idle: iter::repeat_with(Mutex::default).take(MAX_IDLE_LINES).collect() }
    }

    /// As [`crate::Client::compile`].
    pub fn compile(&self, request: &Request, limit: Limit<'_>) -> Result<Compiled, Failure> {
        let (line, client) = self.take_line(limit)?;
        let compiled = wait(&line.session, limit, async move { client.compile(request).await })??;
        self.keep(line);
        Ok(compiled)
    }

    /// As [`crate::Client::compile_batch`]. `each` gets the results as they finish, and may make calls
    /// of its own. After a failure, the requests that are left get none.
    pub fn compile_batch(
        &self,
        requests: &[Request],
        limit: Limit<'_>,
        mut each: impl FnMut(usize, Result<Compiled, Error>),
    ) -> Result<(), Failure> {
        let (mut line, client) = self.take_line(limit)?;
        let start = async move { client.compile_batch(requests) };
        let batch = line.batch.insert(wait(&line.session, limit, start)?);
        while let Some((index, result)) = wait(&line.session, limit, batch.next())? {
            each(index, result);
        }
        line.batch = None;
        self.keep(line);
        Ok(())
    }

    fn take_line(&self, limit: Limit<'_>) -> Result<(Box<Line>, crate::Client), Failure> {
        let mut idle = self.idle.iter().filter_map(|slot| slot.try_lock().ok()?.take());
        let mut line = idle.find(|line| line.is_usable()).map_or_else(Line::new, Ok)?;
        let client = match &line.client {
            Some(client) => client.clone(),
            None => {
                let client = wait(&line.session, limit, Box::pin(self.endpoint.connect()))??;
                line.client.insert(client).clone()
            }
        };
        Ok((line, limit.deadline.into_iter().fold(client, crate::Client::with_deadline)))
    }

    fn keep(&self, mut line: Box<Line>) {
        line.last_used = Instant::now();
        let mut slots = self.idle.iter().filter_map(|slot| slot.try_lock().ok());
        if let Some(mut slot) = slots.find(|slot| slot.is_none()) {
            *slot = Some(line);
        }
    }
}

fn wait<T>(
    session: &Option<Session>,
    limit: Limit<'_>,
    work: impl Future<Output = T>,
) -> Result<T, Failure> {
    let session = session.as_ref().expect("the line has not been dropped");
    let mut work = pin!(work);
    while !limit.cancelled.is_some_and(|cancelled| cancelled.load(Relaxed)) {
        if let Some(result) = session.advance(work.as_mut(), limit.deadline)? {
            return Ok(result);
        }
    }
    Err(Failure::Cancelled)
}

impl Line {
    fn new() -> Result<Box<Self>, Failure> {
        let session = Some(Session::new()?);
        Ok(Box::new(Self { session, client: None, batch: None, last_used: Instant::now() }))
    }

    fn is_usable(&self) -> bool {
        self.last_used.elapsed() < MAX_IDLE_TIME
            && self.session.as_ref().is_some_and(|session| !session.is_inherited())
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        if let Some(session) = self.session.take() {
            session.end((self.batch.take(), self.client.take()));
        }
    }
}
