//! Results by content: tiers in memory, on disk and in a shared store, and the work in flight.
//!
//! A key decides its value, so entries are never out of date, and it does not matter which of two
//! writers wins. A broken cache costs time and nothing else: every fault is a miss and a log line.

mod disk;
pub mod entry;
mod flight;
mod key;
mod memory;
mod shared;
#[cfg(test)]
mod tests;

use std::{path::PathBuf, sync::Arc, time::Duration};

use bytes::Bytes;
use tokio::time::timeout;

use crate::metrics::METRICS;
use disk::Disk;
pub use flight::{Flight, Flights};
pub use key::Key;
use memory::Memory;
pub use shared::{SharedStore, SharedUrl};

/// How long a reply waits for its entry to reach the disk, where it outlives a `kill -9`.
const SETTLE_TIME: Duration = Duration::from_millis(100);

pub struct Cache {
    memory: Memory,
    disk: Option<Disk>,
    shared: Option<Arc<SharedStore>>,
}

impl Cache {
    /// `disk` is a folder and the most bytes to keep in it. This does not wait for the folder to
    /// be read through.
    pub fn open(memory_bytes: u64, disk: Option<(PathBuf, u64)>) -> Self {
        let disk = disk.and_then(|(folder, limit)| {
            Disk::open(folder.clone(), limit)
                .inspect_err(|error| {
tracing::warn!(event = "disk-cache-off", ?folder, %error, "running with no disk cache");
                })
                .ok()
        });
        Self { memory: Memory::new(memory_bytes), disk, shared: None }
    }

    pub fn with_shared(self, shared: Option<Arc<SharedStore>>) -> Self {
        Self { shared, ..self }
    }

    /// The value of a reply's key.
    pub async fn get(&self, key: &Key) -> Option<Bytes> {
        match self.get_from_memory(key) {
            Some(hit) => {
                count_hits("reply", "memory", 1);
                Some(hit)
            }
            None => self.fill("reply", &[*key], vec![None]).await.pop()?,
        }
    }

    /// Looks in memory and on disk only, and counts no hit.
    pub async fn get_local(&self, key: &Key) -> Option<Bytes> {
        match self.get_from_memory(key) {
            None => self.get_from_disk(vec![*key]).await.pop()?,
            hit => hit,
        }
    }

    /// The values of keys, in order, for one look-up in each tier at most. `kind` labels the hits.
    pub async fn get_many(&self, kind: &'static str, keys: &[Key]) -> Vec<Option<Bytes>> {
        let values: Vec<_> = keys.iter().map(|key| self.get_from_memory(key)).collect();
        count_hits(kind, "memory", values.iter().flatten().count());
        self.fill(kind, keys, values).await
    }

    /// Fills the gaps in `values` from the tiers behind memory.
    async fn fill(
        &self,
        kind: &'static str,
        keys: &[Key],
        mut values: Vec<Option<Bytes>>,
    ) -> Vec<Option<Bytes>> {
        fill_gaps((kind, "disk"), keys, &mut values, |keys| self.get_from_disk(keys)).await;
        fill_gaps((kind, "shared"), keys, &mut values, |keys| self.get_from_shared(keys)).await;
        values
    }

    /// This key has just missed, and its request is about to come again with an upload. That
    /// `get` need not ask the shared store.
    pub fn expect_again(&self, key: Key) {
        if let Some(shared) = &self.shared {
            shared.remember_miss(key);
        }
    }

    /// The next `get` finds the value, unless it is larger than the whole memory tier. The other
    /// tiers get it a little later, or not at all if they have fallen too far behind.
    pub fn put(&self, key: Key, value: Bytes) {
        let value = detach(&value);
        if let Some(shared) = &self.shared {
            shared.write(key, value.clone());
        }
        self.put_local(key, value);
    }

    fn put_local(&self, key: Key, value: Bytes) {
        self.memory.insert(key, value.clone());
        if let Some(disk) = &self.disk {
            disk.write(key, value);
        }
    }

    /// For a value that is seldom read, and that only [`Self::get_local`] need find.
    pub fn put_aside(&self, key: Key, value: Bytes) {
        match &self.disk {
            Some(disk) => disk.write(key, value),
            None => self.put_in_memory(key, value),
        }
    }

    pub fn put_in_memory(&self, key: Key, value: Bytes) {
        self.memory.insert(key, detach(&value));
    }

    /// Waits until what has been `put` so far would survive the end of this process.
    pub async fn flush(&self) {
        if let Some(disk) = &self.disk {
            disk.flush().await;
        }
        if let Some(shared) = &self.shared {
            shared.flush().await;
        }
    }

    /// A flush for the end of a request. The shared store has a time limit of its own.
    pub async fn settle(&self) {
        if let Some(disk) = &self.disk {
            _ = timeout(SETTLE_TIME, disk.flush()).await;
        }
        if let Some(shared) = &self.shared {
            shared.settle().await;
        }
    }

    /// Whether there is a shared store, and it has not just failed.
    pub fn is_sharing(&self) -> bool {
        self.shared.as_ref().is_some_and(|shared| shared.is_healthy())
    }

    /// The shared store, if replicas can divide their work through it now.
    pub fn store_with_leases(&self) -> Option<&Arc<SharedStore>> {
        self.shared.as_ref().filter(|shared| shared.has_leases())
    }

    pub fn memory_bytes(&self) -> u64 {
        self.memory.bytes()
    }

    /// An estimate, which lags behind at start-up and when another server shares the folder.
    pub fn disk_bytes(&self) -> u64 {
        self.disk.as_ref().map_or(0, Disk::bytes)
    }

    pub fn get_from_memory(&self, key: &Key) -> Option<Bytes> {
        let hit = self.memory.get(key)?;
        // Otherwise the entries in most use would be the first to leave the disk.
        if let Some(disk) = &self.disk
            && hit.is_due_for_touch()
        {
            disk.touch(*key);
        }
        Some(hit.value.clone())
    }

    /// Empty if there is no shared store.
    async fn get_from_shared(&self, keys: Vec<Key>) -> Vec<Option<Bytes>> {
        let Some(shared) = &self.shared else { return Vec::new() };
        let values = shared.read(&keys).await;
        for (key, value) in keys.iter().zip(&values) {
            if let Some(value) = value {
                self.put_local(*key, value.clone());
            }
        }
        values
    }

    /// Empty if the disk was not read.
    async fn get_from_disk(&self, keys: Vec<Key>) -> Vec<Option<Bytes>> {
        let Some(disk) = self.disk.as_ref().filter(|_| !keys.is_empty()) else {
            return Vec::new();
        };
        let values = disk.read(keys.clone()).await;
        for (key, value) in keys.into_iter().zip(&values) {
            if let Some(value) = value {
                self.memory.insert(key, value.clone());
            }
        }
        values
    }
}

async fn fill_gaps<Found: Future<Output = Vec<Option<Bytes>>>>(
    (kind, tier): (&'static str, &'static str),
    keys: &[Key],
    values: &mut [Option<Bytes>],
    look_up: impl FnOnce(Vec<Key>) -> Found,
) {
    let (missing, gaps): (Vec<Key>, Vec<_>) =
        keys.iter().zip(values).filter(|(_, value)| value.is_none()).unzip();
    let found = look_up(missing).await;
    count_hits(kind, tier, found.iter().flatten().count());
    gaps.into_iter().zip(found).for_each(|(gap, value)| *gap = value);
}

fn count_hits(kind: &'static str, tier: &'static str, count: usize) {
    METRICS.hits.get_or_create(&[("kind", kind), ("tier", tier)]).inc_by(count as u64);
}

/// `Bytes` may be a window on a far larger buffer, and cannot tell. A copy holds what it weighs.
fn detach(value: &[u8]) -> Bytes {
    Bytes::copy_from_slice(value)
}
