//! Whether the store is up.
//!
//! A call that fails or drags on proves little: the entry may be large, or one node away. So the
//! store is down only when a ping fails too. A task then probes it until it answers, and no request
//! waits for it meanwhile.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use anyhow::{Result, anyhow};
use tokio::time::{Instant, sleep, timeout};

use super::{
    SharedStore,
    fault::{Fault, Kind, Retries},
};

const PING_TIME: Duration = Duration::from_secs(1);
const PING_RETRIES: Retries = Retries { busy: 0, temporary: 3 };
/// For a probe's connections and credentials.
const PREPARE_TIME: Duration = Duration::from_secs(10);
/// The pauses between probes double from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Health {
    is_down: AtomicBool,
    last_answer: Mutex<Option<Instant>>,
    /// One ping serves all who doubt at the same time.
    pinging: tokio::sync::Mutex<()>,
}

impl Health {
    pub fn note_answer(&self) {
        *self.last_answer() = Some(Instant::now());
    }

    fn last_answer(&self) -> MutexGuard<'_, Option<Instant>> {
        self.last_answer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SharedStore {
    pub(in crate::cache) fn is_healthy(&self) -> bool {
        !self.health.is_down.load(SeqCst)
    }

    /// Names a wrong password or an unknown certificate at the start. Slowness is no fault yet.
    pub(super) async fn greet(self: &Arc<Self>) {
        let prepare = PING_RETRIES.run(|| self.backend.prepare());
        if let Ok(Err(error)) = timeout(PING_TIME, prepare).await.map(answered) {
            self.go_down(&error);
        }
    }

    /// Whether the store has answered since then, or does now. If not, it is down.
    pub(super) async fn confirm_up(self: &Arc<Self>, since: Instant) -> bool {
        let _alone = self.health.pinging.lock().await;
        let is_in_doubt = self.health.last_answer().is_none_or(|answer| answer < since);
        if self.is_healthy()
            && is_in_doubt
            && let Err(error) = self.ping().await
        {
            self.go_down(&error);
        }
        self.is_healthy()
    }

    async fn ping(&self) -> Result<()> {
        let outcome = timeout(PING_TIME, PING_RETRIES.run(|| self.backend.ping())).await;
        answered(outcome.map_err(|_| anyhow!("it had no answer in {PING_TIME:?}"))?)?;
        self.health.note_answer();
        Ok(())
    }

    fn go_down(self: &Arc<Self>, error: &anyhow::Error) {
        if !self.health.is_down.swap(true, SeqCst) {
            tracing::warn!(
                event = "shared-cache-down", error = ?self.describe(error),
                "going on without the shared cache"
            );
            self.runtime.spawn(Arc::clone(self).probe_until_up());
        }
    }

    async fn probe_until_up(self: Arc<Self>) {
        let mut pause = FIRST_PAUSE;
        loop {
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
            self.backend.abandon_connections();
            let prepared = timeout(PREPARE_TIME, self.backend.prepare()).await.map(answered);
            if matches!(prepared, Ok(Ok(()))) && self.ping().await.is_ok() {
                break;
            }
        }
        self.writes.end_rest();
        self.health.is_down.store(false, SeqCst);
        tracing::info!(event = "shared-cache-up", "the shared cache is back");
    }
}

/// A store that says it is busy has answered.
fn answered(outcome: Result<(), Fault>) -> Result<()> {
    match outcome {
        Err(fault) if fault.kind != Kind::Busy => Err(fault.error),
        _ => Ok(()),
    }
}
