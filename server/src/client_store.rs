//! Results that clients made for themselves, and the leases that have only one of them make each.
//!
//! The server cannot check such a result. So it has a cache of its own, and keys that no compile
//! looks up.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use dashmap::{DashMap, Entry};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::{
    Config,
    cache::{Cache, Key, SharedStore},
};

/// What labels its hits and misses in the metrics.
pub const KIND: &str = "client";

pub struct ClientStore {
    /// Opened on first use, so that most servers have neither its folder nor its threads.
    cache: OnceLock<Cache>,
    memory_bytes: u64,
    disk: Option<(PathBuf, u64)>,
    shared: Option<Arc<SharedStore>>,
    terms: Arc<DashMap<Key, Arc<Term>>>,
}

struct Term {
    until: Instant,
    ended: CancellationToken,
}

pub enum Claim {
    Found(Bytes),
    Leased(Lease),
    Absent,
}

/// Dropping it gives the turn to one of those who wait.
pub struct Lease {
    key: Key,
    term: Arc<Term>,
    terms: Arc<DashMap<Key, Arc<Term>>>,
}

impl ClientStore {
    pub fn new(config: &Config, shared: Option<Arc<SharedStore>>) -> Self {
        let (memory_bytes, disk) = (config.memory_cache() / 4, config.client_store_disk());
        Self { cache: OnceLock::new(), memory_bytes, disk, shared, terms: Arc::default() }
    }

    fn cache(&self) -> &Cache {
        self.cache.get_or_init(|| {
            Cache::open(self.memory_bytes, self.disk.clone()).with_shared(self.shared.clone())
        })
    }

    pub async fn get(&self, keys: &[Key]) -> Vec<Option<Bytes>> {
        self.cache().get_many(KIND, keys).await
    }

    /// Waits for another's lease for `time` at most. A lease that it gives lasts as long.
    pub async fn claim(&self, key: Key, may_store: bool, time: Duration) -> Claim {
        let deadline = Instant::now() + time;
        loop {
            if let Some(value) = self.get(&[key]).await.pop().flatten() {
                return Claim::Found(value);
            }
            let now = Instant::now();
            let (term, is_ours) = match self.terms.entry(key) {
                Entry::Occupied(held) if held.get().until > now => (Arc::clone(held.get()), false),
                free if may_store => {
                    let term = Term { until: now + time, ended: CancellationToken::new() };
                    (Arc::clone(&free.insert(Arc::new(term))), true)
                }
                _ => break,
            };
            if is_ours {
                let lease = Lease { key, term, terms: Arc::clone(&self.terms) };
                // The last holder may have stored it since the look-up.
                let value = self.cache().get_from_memory(&key);
                return value.map_or(Claim::Leased(lease), Claim::Found);
            }
            if timeout_at(deadline, term.end()).await.is_err() {
                break;
            }
        }
        self.cache().get_from_memory(&key).map_or(Claim::Absent, Claim::Found)
    }

    /// Also ends the key's lease, whoever holds it.
    pub fn put(&self, key: Key, value: Bytes) {
        self.cache().put(key, value);
        if let Some((_, term)) = self.terms.remove(&key) {
            term.ended.cancel();
        }
    }

    /// A flush that a call can afford.
    pub async fn settle(&self) {
        self.cache().settle().await;
    }

    pub async fn flush(&self) {
        if let Some(cache) = self.cache.get() {
            cache.flush().await;
        }
    }

    pub fn disk_bytes(&self) -> u64 {
        self.cache.get().map_or(0, Cache::disk_bytes)
    }
}

impl Term {
    async fn end(&self) {
        _ = timeout_at(self.until, self.ended.cancelled()).await;
    }
}

impl Lease {
    /// Holds it until the entry is stored or the time has run out.
    pub async fn hold(self) {
        self.term.end().await;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.terms.remove_if(&self.key, |_, term| Arc::ptr_eq(term, &self.term));
        self.term.ended.cancel();
    }
}
