//! Look-ups. Each asks for many keys at once, and goes on while answers arrive.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use super::{
    SharedStore,
    fault::{Fault, Retries},
    hashing, path,
};
use crate::cache::{Key, entry};

/// For a look-up as a whole, however many keys it has.
const LOOK_UP_TIME: Duration = Duration::from_secs(20);
/// How long it waits for its next answer from a store that is up.
const ANSWER_TIME: Duration = Duration::from_secs(5);
/// After this long with no answer, it makes sure that the store is up.
const DOUBT_TIME: Duration = Duration::from_millis(250);
const RETRIES: Retries = Retries { busy: 6, temporary: 4 };
/// How long a miss is believed while the client uploads its module.
const UPLOAD_TIME: Duration = Duration::from_secs(2);

impl SharedStore {
    /// The values in the order of the keys. Those that came in time are kept.
    pub(in crate::cache) async fn read(self: &Arc<Self>, keys: &[Key]) -> Vec<Option<Bytes>> {
        let mut values = vec![None; keys.len()];
        let is_known_miss = |key| {
            self.recent_misses.remove(key).is_some_and(|(_, when)| when.elapsed() < UPLOAD_TIME)
        };
        if keys.is_empty() || matches!(keys, [key] if is_known_miss(key)) || !self.is_healthy() {
            return values;
        }
        // Boxed, so that a server with no store holds no room for it in each request.
        if timeout(LOOK_UP_TIME, Box::pin(self.read_into(keys, &mut values))).await.is_err() {
            tracing::warn!(
                event = "shared-cache-slow",
                keys = keys.len(),
                "a look-up in the shared cache ran out of time"
            );
        }
        values
    }

    /// The next look-up of this key alone is a miss, if it comes soon.
    pub(in crate::cache) fn remember_miss(&self, key: Key) {
        self.recent_misses.insert(key, Instant::now());
    }

    async fn read_into(self: &Arc<Self>, keys: &[Key], values: &mut [Option<Bytes>]) {
        let mut reads = stream::iter(0..keys.len())
            .map(|index| async move { (index, Instant::now(), self.read_one(keys[index]).await) })
            .buffer_unordered(self.backend.reads_at_once());
        let mut first_fault = None;
        loop {
            let next = tokio::select! {
                biased;
                next = reads.next() => next,
                () = self.lose_patience() => None,
            };
            match next {
                None => break,
                Some((index, _, Ok(value))) => values[index] = value,
                Some((_, asked, Err(fault))) => {
                    first_fault.get_or_insert(fault);
                    if !self.confirm_up(asked).await {
                        return;
                    }
                }
            }
        }
        if let Some(fault) = first_fault {
            let error = self.describe(&fault.error);
            tracing::warn!(
                event = "shared-cache-read-failed",
                ?error,
                "cannot read a shared cache entry"
            );
        }
    }

    /// Ends when an answer is no longer worth waiting for.
    async fn lose_patience(self: &Arc<Self>) {
        let start = Instant::now();
        while start.elapsed() < ANSWER_TIME {
            let since = Instant::now();
            sleep(DOUBT_TIME).await;
            if !self.confirm_up(since).await {
                return;
            }
        }
        tracing::warn!(
            event = "shared-cache-slow",
            "the shared cache is up, but left a look-up unanswered"
        );
        self.backend.abandon_connections();
    }

    async fn read_one(&self, key: Key) -> Result<Option<Bytes>, Fault> {
        let path = path(&key, "entry");
        let stored = RETRIES.run(|| self.backend.get(&path)).await?;
        self.health.note_answer();
        let Some(stored) = stored else { return Ok(None) };
        let value = hashing(stored.len(), move || entry::decode(&key, &stored)).await?;
        if let Err(error) = &value {
            tracing::warn!(
                event = "shared-cache-bad-entry", %key, %error, fault = ?error,
                "bad shared cache entry"
            );
        }
        Ok(value.ok())
    }
}
