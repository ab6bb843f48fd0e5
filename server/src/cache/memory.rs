//! The memory tier.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use moka::policy::EvictionPolicy;
use tokio::time::Instant;

use super::Key;

/// What an entry costs beyond its value: moka's nodes, the key, and a disk entry's header.
const ENTRY_OVERHEAD: u64 = 512;
/// moka evicts only after this many writes, or a fraction of a second.
const MOKA_WRITE_BATCH: u64 = 64;
pub(super) const TOUCH_INTERVAL_SECONDS: u64 = 60;

pub(super) struct Memory {
    entries: moka::sync::Cache<Key, Arc<Resident>>,
    limit: u64,
}

pub(super) struct Resident {
    pub value: Bytes,
    since: Instant,
    /// Seconds after `since`.
    last_touch: AtomicU64,
}

impl Memory {
    pub fn new(limit: u64) -> Self {
        let entries = moka::sync::Cache::builder()
            .max_capacity(limit)
            .weigher(|_, resident: &Arc<Resident>| weight(&resident.value) as u32)
            // The default policy may turn a newcomer away, and the newest result is the likeliest
            // to be asked for.
            .eviction_policy(EvictionPolicy::lru())
            .build();
        Self { entries, limit }
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Resident>> {
        self.entries.get(key)
    }

    pub fn insert(&self, key: Key, value: Bytes) {
        let weight = weight(&value);
        if weight > self.limit.min(u32::MAX.into()) {
            return self.entries.invalidate(&key);
        }
        let resident = Resident { value, since: Instant::now(), last_touch: AtomicU64::new(0) };
        self.entries.insert(key, Arc::new(resident));
        // A batch of entries this large would overshoot the limit by more than a sixteenth.
        if weight > self.limit / 16 / MOKA_WRITE_BATCH {
            self.entries.run_pending_tasks();
        }
    }

    pub fn bytes(&self) -> u64 {
        self.entries.run_pending_tasks();
        self.entries.weighted_size()
    }
}

impl Resident {
    /// Whether to tell the disk of this use. It is true about once in each interval.
    pub fn is_due_for_touch(&self) -> bool {
        let now = self.since.elapsed().as_secs();
        let is_due = now >= self.last_touch.load(Relaxed) + TOUCH_INTERVAL_SECONDS;
        if is_due {
            self.last_touch.store(now, Relaxed);
        }
        is_due
    }
}

fn weight(value: &Bytes) -> u64 {
    value.len() as u64 + ENTRY_OVERHEAD
}
