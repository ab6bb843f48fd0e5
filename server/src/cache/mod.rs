//! Results by content: a memory tier over a disk tier, and the work in flight.
//!
//! A key decides its value, so entries are never out of date, and it does not matter which of two
//! writers wins. A broken cache costs time and nothing else: every fault is a miss and a log line.

mod disk;
pub mod entry;
mod flight;
mod key;
mod memory;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use bytes::Bytes;

use disk::Disk;
pub use flight::{Flight, Flights};
pub use key::Key;
use memory::Memory;

pub struct Cache {
    memory: Memory,
    disk: Option<Disk>,
}

impl Cache {
    /// `disk` is a folder and the most bytes to keep in it. This does not wait for the folder to
    /// be read through.
    pub fn open(memory_bytes: u64, disk: Option<(PathBuf, u64)>) -> Self {
        let disk = disk.and_then(|(folder, limit)| {
            Disk::open(folder.clone(), limit)
                .inspect_err(|error| tracing::warn!(?folder, %error, "running with no disk cache"))
                .ok()
        });
        Self { memory: Memory::new(memory_bytes), disk }
    }

    pub async fn get(&self, key: &Key) -> Option<Bytes> {
        match self.get_from_memory(key) {
            None => self.get_from_disk(vec![*key]).await.pop()?,
            hit => hit,
        }
    }

    /// The values in the order of the keys, for one trip to the blocking pool at most.
    pub async fn get_many(&self, keys: &[Key]) -> Vec<Option<Bytes>> {
        let mut values: Vec<_> = keys.iter().map(|key| self.get_from_memory(key)).collect();
        let (missing, gaps): (Vec<Key>, Vec<_>) =
            keys.iter().zip(&mut values).filter(|(_, value)| value.is_none()).unzip();
        for (gap, value) in gaps.into_iter().zip(self.get_from_disk(missing).await) {
            *gap = value;
        }
        values
    }

    /// The next `get` finds the value, unless it is larger than the whole memory tier. The disk
    /// gets it a little later, or not at all if it has fallen too far behind.
    pub fn put(&self, key: Key, value: Bytes) {
        let value = detach(&value);
        self.memory.insert(key, value.clone());
        if let Some(disk) = &self.disk {
            disk.write(key, value);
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

/// `Bytes` may be a window on a far larger buffer, and cannot tell. A copy holds what it weighs.
fn detach(value: &[u8]) -> Bytes {
    Bytes::copy_from_slice(value)
}
