//! Writes, which run in the background from a bounded backlog.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::anyhow;
use bytes::Bytes;
use tokio::{
    sync::{Semaphore, watch},
    time::{Instant, timeout},
};

use super::{
    MAX_ENTRY_BYTES, SharedStore,
    fault::{Fault, Kind, Retries},
    hashing, path,
};
use crate::cache::{Key, entry};

/// How long a reply waits for its entries to be written.
const SETTLE_TIME: Duration = Duration::from_secs(1);
/// For one try.
const WRITE_TIME: Duration = Duration::from_secs(10);
/// A busy store gets about a minute.
const RETRIES: Retries = Retries { busy: 45, temporary: 6 };
/// How long writes are dropped after one was refused.
const REST_TIME: Duration = Duration::from_secs(5);
const MAX_BACKLOG_BYTES: usize = 128 << 20;
/// What a waiting write holds beyond its value.
const WRITE_OVERHEAD: usize = 1024;

pub(super) struct Writes {
    backlog: watch::Sender<Backlog>,
    turns: Semaphore,
    /// `None` unless the last write was refused.
    rest_until: Mutex<Option<Instant>>,
}

/// The writes that have not ended, numbered in the order of their start.
#[derive(Default)]
struct Backlog {
    pending: BTreeSet<u64>,
    next: u64,
    bytes: usize,
}

impl Writes {
    pub fn new(at_once: usize) -> Self {
        let (backlog, rest_until) = Default::default();
        Self { backlog, turns: Semaphore::new(at_once), rest_until }
    }

    pub fn end_rest(&self) {
        *self.rest_until() = None;
    }

    fn rest_until(&self) -> MutexGuard<'_, Option<Instant>> {
        self.rest_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SharedStore {
    /// Writes in the background, or not at all if the store has failed or is too far behind.
    pub(in crate::cache) fn write(self: &Arc<Self>, key: Key, value: Bytes) {
        if value.len() > MAX_ENTRY_BYTES || !self.may_write() {
            return;
        }
        let (weight, mut number) = (value.len() + WRITE_OVERHEAD, None);
        self.writes.backlog.send_if_modified(|backlog| {
            if backlog.bytes + weight <= MAX_BACKLOG_BYTES {
                number = Some(backlog.next);
                backlog.pending.insert(backlog.next);
                backlog.next += 1;
                backlog.bytes += weight;
            }
            // Nobody waits for the backlog to grow.
            false
        });
        let Some(number) = number else {
            tracing::debug!(%key, "the shared cache is too far behind to take an entry");
            return;
        };
        let store = Arc::clone(self);
        self.runtime.spawn(async move {
            let _turn = store.writes.turns.acquire().await;
            if store.may_write() {
                store.record_write(Box::pin(store.write_one(key, value)).await);
            }
            store.writes.backlog.send_modify(|backlog| {
                backlog.pending.remove(&number);
                backlog.bytes -= weight;
            });
        });
    }

    /// Waits until the writes begun so far have ended.
    pub(in crate::cache) async fn flush(&self) {
        let mut backlog = self.writes.backlog.subscribe();
        let end = backlog.borrow().next;
        _ = backlog.wait_for(|now| now.pending.first().is_none_or(|&oldest| oldest >= end)).await;
    }

    /// A flush that a request can afford.
    pub(in crate::cache) async fn settle(&self) {
        if self.is_healthy() {
            _ = timeout(SETTLE_TIME, self.flush()).await;
        }
    }

    pub(super) fn may_write(&self) -> bool {
        self.is_healthy() && self.writes.rest_until().is_none_or(|until| until <= Instant::now())
    }

    async fn write_one(self: &Arc<Self>, key: Key, value: Bytes) -> Result<(), Fault> {
        let path = path(&key, "entry");
        let parts =
            hashing(value.len(), move || [entry::header(&key, &value).into(), value]).await?;
        RETRIES.run(|| self.try_write(&path, &parts)).await
    }

    async fn try_write(self: &Arc<Self>, path: &str, parts: &[Bytes]) -> Result<(), Fault> {
        let start = Instant::now();
        if let Ok(outcome) = timeout(WRITE_TIME, self.backend.put(path, parts)).await {
            return outcome;
        }
        self.backend.abandon_connections();
        let is_up = self.confirm_up(start + WRITE_TIME / 2).await;
        let kind = if is_up { Kind::Temporary } else { Kind::Lasting };
        Err(Fault { kind, error: anyhow!("a write had no answer in {WRITE_TIME:?}") })
    }

    fn record_write(&self, outcome: Result<(), Fault>) {
        let until = outcome.is_err().then(|| Instant::now() + REST_TIME);
        let earlier = std::mem::replace(&mut *self.writes.rest_until(), until);
        if let (None, Err(fault)) = (earlier, outcome) {
            let error = self.describe(&fault.error);
            tracing::warn!(
                event = "shared-cache-write-failed",
                ?error,
                "the shared cache takes no writes"
            );
        }
    }
}
