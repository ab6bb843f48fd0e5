//! Leases in Redis or Valkey, by which replicas leave each other the work that one has begun.
//!
//! ```text
//! absent ──claim──▶ held ──the entry is written──▶ done ──after a while──▶ absent
//!                    └──the work fails, or its holder stops renewing──▶ absent
//! ```
//!
//! `done` is for a replica that missed the entry, queued for a worker, and claims only now.
//!
//! A lease is advice. It guards no data, so it names no owner and nothing is atomic beyond one
//! command. Whatever goes wrong, a replica waits for a while or does the work a second time.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use redis::{Cmd, FromRedisValue, cmd};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::{
    SharedStore,
    backend::Backend,
    fault::Retries,
    path,
    valkey::{self, Lane},
};
use crate::cache::Key;

const HELD: &str = "held";
const DONE: &str = "done";
const HELD_MILLISECONDS: u64 = 5_000;
const DONE_MILLISECONDS: u64 = 300_000;
const RENEWAL_PAUSE: Duration = Duration::from_millis(1500);
/// A worker stands idle during a claim.
const COMMAND_TIME: Duration = Duration::from_secs(1);
const RETRIES: Retries = Retries { busy: 0, temporary: 1 };
/// The pauses between looks at another's lease double from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// They are renewed until this is finished or dropped.
pub struct Leases {
    finished: oneshot::Sender<Vec<bool>>,
}

impl Leases {
    /// Says, for each key that was granted and in their order, whether its value has been `put`.
    pub fn finish(self, is_stored: Vec<bool>) {
        _ = self.finished.send(is_stored);
    }
}

impl SharedStore {
    /// Whether a claim could spare another replica anything.
    pub(in crate::cache) fn has_leases(&self) -> bool {
        matches!(self.backend, Backend::Valkey(_)) && self.may_write()
    }

    /// Says for each key whether its work is this replica's, as it is unless the store objects.
    pub async fn claim(self: &Arc<Self>, keys: &[Key]) -> (Leases, Vec<bool>) {
        let claim = |key| async move {
            let mut set = about(key, "SET");
            set.arg(HELD).arg("NX").arg("PX").arg(HELD_MILLISECONDS);
            self.ask::<bool>(set).await.unwrap_or(true)
        };
        let is_granted = join_all(keys.iter().map(claim)).await;
        let granted = keys.iter().zip(&is_granted).filter_map(|(key, is)| is.then_some(*key));
        let (finished, outcome) = oneshot::channel();
        self.runtime.spawn(Arc::clone(self).hold(granted.collect(), outcome));
        (Leases { finished }, is_granted)
    }

    /// Ends when none of the keys is held. The caller bounds the wait.
    pub async fn wait_for_holders(&self, mut keys: Vec<Key>) {
        let mut pause = FIRST_PAUSE;
        // Keys that were claimed together end together, so one stands for the rest.
        while let Some(first) = keys.first() {
            while self.is_held(first).await {
                sleep(pause).await;
                pause = LONGEST_PAUSE.min(2 * pause);
            }
            let is_held = join_all(keys[1..].iter().map(|key| self.is_held(key))).await;
            keys =
                keys[1..].iter().zip(is_held).filter_map(|(key, is)| is.then_some(*key)).collect();
        }
    }

    async fn hold(self: Arc<Self>, keys: Vec<Key>, outcome: oneshot::Receiver<Vec<bool>>) {
        let written = async {
            let is_stored = outcome.await.unwrap_or_default();
            if is_stored.contains(&true) {
                self.flush().await;
            }
            is_stored
        };
        let is_stored = tokio::select! {
            is_stored = written => is_stored,
            never = self.keep_renewing(&keys) => match never {},
        };
        let end = |(place, key)| {
            if is_stored.get(place) != Some(&true) {
                return self.ask::<()>(about(key, "DEL"));
            }
            let mut set = about(key, "SET");
            set.arg(DONE).arg("PX").arg(DONE_MILLISECONDS);
            self.ask(set)
        };
        join_all(keys.iter().enumerate().map(end)).await;
    }

    async fn keep_renewing(&self, keys: &[Key]) -> std::convert::Infallible {
        loop {
            sleep(RENEWAL_PAUSE).await;
            let renew = |key| {
                let mut expire = about(key, "PEXPIRE");
                expire.arg(HELD_MILLISECONDS);
                self.ask::<()>(expire)
            };
            join_all(keys.iter().map(renew)).await;
        }
    }

    async fn is_held(&self, key: &Key) -> bool {
        self.ask::<Option<String>>(about(key, "GET")).await.flatten().as_deref() == Some(HELD)
    }

    /// `None` if there was no good answer in time.
    async fn ask<T: FromRedisValue>(&self, command: Cmd) -> Option<T> {
        let (Backend::Valkey(store), true) = (&self.backend, self.is_healthy()) else {
            return None;
        };
        let call = RETRIES.run(|| store.run(Lane::Brief, &command));
        let Ok(outcome) = timeout(COMMAND_TIME, call).await else {
            self.backend.abandon_connections();
            return None;
        };
        let log =
            |error| tracing::debug!(error = ?self.describe(&error), "a lease's command failed");
        outcome.map_err(|fault| log(fault.error)).ok()
    }
}

/// The start of a command about a key's lease.
fn about(key: &Key, name: &str) -> Cmd {
    let mut command = cmd(name);
    command.arg(valkey::key(&path(key, "lease")));
    command
}
