//! Keeps the folder within its limit by removing the entries that were used longest ago.
//!
//! The folder is the only index, so there is none to load, to hold in memory or to share with
//! another server. A sweep measures the folder, and between sweeps a server adds up its own writes.
//! It sweeps after writing a sixteenth of the limit, which spreads a sweep's cost thinly over the
//! writes, and is also the most by which each further server can take the folder over the limit.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use super::folder::{Folder, Stored};

/// The most entries that a sweep holds in memory. To remove more, it scans again.
const MAX_CANDIDATES: usize = 1 << 16;

pub(super) struct Budget {
    limit: u64,
    /// Errs on the high side for this server's writes: one may be counted twice until a sweep.
    used: AtomicU64,
    written_since_sweep: AtomicU64,
    sweeping: Mutex<()>,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, used: 0.into(), written_since_sweep: 0.into(), sweeping: Mutex::new(()) }
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn used(&self) -> u64 {
        self.used.load(SeqCst)
    }

    pub fn spend(&self, bytes: u64) {
        self.used.fetch_add(bytes, SeqCst);
        self.written_since_sweep.fetch_add(bytes, SeqCst);
    }

    pub fn wants_sweep(&self) -> bool {
        self.written_since_sweep.load(SeqCst) > self.limit / 16
    }

    /// Whether `bytes` more now fit. It has to sweep only if the background sweeps fall behind.
    pub fn make_room(&self, folder: &Folder, bytes: u64) -> bool {
        let fits = || self.used() + bytes <= self.limit;
        if !fits() && bytes <= self.limit {
            self.sweep(folder, bytes);
        }
        fits()
    }

    /// Leaves room for `bytes`, and for the writes before and during the next sweep.
    pub fn sweep(&self, folder: &Folder, bytes: u64) {
        let _alone = self.sweeping.lock().unwrap_or_else(PoisonError::into_inner);
        self.written_since_sweep.store(0, SeqCst);
        let before = self.used();
        let left = shrink(folder, self.limit - bytes.max(self.limit / 8));
        // Adding the difference keeps what was written meanwhile.
        self.used.fetch_add(left.wrapping_sub(before), SeqCst);
    }
}

/// Returns the bytes that are left, which exceed `goal` only if files cannot be removed.
fn shrink(folder: &Folder, goal: u64) -> u64 {
    loop {
        let (found, oldest) = measure(folder);
        let mut left = found;
        for stored in oldest {
            if left > goal && folder.remove(&stored) {
                left -= stored.bytes;
            }
        }
        if left <= goal || left == found {
            return left;
        }
    }
}

/// The size of all entries, and the least recently used ones, oldest first.
fn measure(folder: &Folder) -> (u64, Vec<Stored>) {
    let mut bytes = 0;
    let mut oldest = BinaryHeap::new();
    for stored in folder.scan() {
        bytes += stored.bytes;
        oldest.push(stored);
        if oldest.len() == MAX_CANDIDATES {
            oldest.pop();
        }
    }
    (bytes, oldest.into_sorted_vec())
}
