//! `--verify-cache`: compiles a share of the cache's hits again, and reports any difference.

use std::sync::{Arc, atomic::Ordering};

use bytes::Bytes;
use dashmap::DashSet;
use tokio::sync::Semaphore;
use wavesmith_driver::report::is_repeatable;

use crate::{
    cache::Key,
    pipeline::{self, Run},
    wire::Wire,
};

/// Each holds a module in memory. A server that is too busy to keep up checks fewer hits.
const MAX_PENDING: usize = 64;

pub struct Verifier {
    fraction: f64,
    wire: Wire,
    pending: Arc<Semaphore>,
    /// Hits that were picked while only their digest was at hand.
    awaiting_upload: DashSet<Key>,
}

impl Verifier {
    pub fn new(fraction: f64, wire: Wire) -> Self {
        Self {
            fraction,
            wire,
            pending: Arc::new(Semaphore::new(MAX_PENDING)),
            awaiting_upload: DashSet::new(),
        }
    }

    pub fn picks(&self, key: &Key) -> bool {
        self.fraction > 0.0
            && (self.awaiting_upload.remove(key).is_some() || fastrand::f64() < self.fraction)
    }

    /// Has the same request picked again when it comes back with its bytes.
    pub fn await_upload(&self, key: Key) {
        if self.awaiting_upload.len() >= MAX_PENDING {
            self.awaiting_upload.clear();
        }
        self.awaiting_upload.insert(key);
    }

    /// `run` must read no cache. What it compiles replaces what was cached.
    pub fn start(&self, run: Run, sources: Vec<Bytes>, key: Key, served: Bytes) {
        let Ok(permit) = Arc::clone(&self.pending).try_acquire_owned() else { return };
        let (services, wire) = (Arc::clone(&run.services), self.wire);
        tokio::spawn(async move {
            let _permit = permit;
            let counters = &services.tenants[run.caller.tenant].counters;
            let Ok(fresh) = pipeline::run(Arc::new(run), sources).await else { return };
            if !is_repeatable(&fresh.report.diagnostics) {
                return;
            }
            let fresh = (wire.encode)(fresh.reused());
            if !(wire.agree)(&fresh, &served) {
                tracing::error!(
                    event = "cache-mismatch", %key,
                    "a cache hit differs from a fresh compile, which now replaces it"
                );
                services.cache.put(key, fresh);
                counters.cache_mismatches.fetch_add(1, Ordering::Relaxed);
            }
            counters.cache_hits_verified.fetch_add(1, Ordering::Relaxed);
        });
    }
}
