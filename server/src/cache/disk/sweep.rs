//! Keeps the folder within its limit by removing the entries that were used longest ago.
//!
//! The folder is the only index, so there is none to load, to hold in memory or to share with
//! another server. A sweep measures the folder, and between sweeps a server adds up its own writes.
//! It sweeps after writing a sixteenth of the limit, which spreads a sweep's cost thinly over the
//! writes, and is also the most by which each further server can take the folder over the limit.
//!
//! Each sweep also sets the limit anew, to at most nine tenths of what the volume could hold for
//! the cache. So the cache shrinks when other files need the room, and grows when they go.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use super::folder::{Folder, Stored};

/// The most entries that a sweep holds in memory. To remove more, it scans again.
const MAX_CANDIDATES: usize = 1 << 16;

pub(super) struct Budget {
    configured: u64,
    limit: AtomicU64,
    /// Errs on the high side for this server's writes: one may be counted twice until a sweep.
    used: AtomicU64,
    written_since_sweep: AtomicU64,
    sweeping: Mutex<()>,
}

impl Budget {
    pub fn new(configured: u64) -> Self {
        let (used, written_since_sweep, sweeping) = Default::default();
        Self { configured, limit: configured.into(), used, written_since_sweep, sweeping }
    }

    pub fn configured(&self) -> u64 {
        self.configured
    }

    fn limit(&self) -> u64 {
        self.limit.load(SeqCst)
    }

    pub fn used(&self) -> u64 {
        self.used.load(SeqCst)
    }

    pub fn spend(&self, bytes: u64) {
        self.used.fetch_add(bytes, SeqCst);
        self.written_since_sweep.fetch_add(bytes, SeqCst);
    }

    pub fn wants_sweep(&self) -> bool {
        self.written_since_sweep.load(SeqCst) > self.limit() / 16
    }

    /// Whether `bytes` more now fit. It has to sweep only if the background sweeps fall behind.
    pub fn make_room(&self, folder: &Folder, bytes: u64) -> bool {
        let fits = || self.used() + bytes <= self.limit();
        if !fits() && bytes <= self.configured {
            self.sweep(folder, bytes);
        }
        fits()
    }

    /// Leaves room for `bytes`, and for the writes before and during the next sweep.
    pub fn sweep(&self, folder: &Folder, bytes: u64) {
        self.sweep_assuming(folder, bytes, u64::MAX);
    }

    /// After `bytes` did not fit. A quota or a lack of inodes does not show in the volume's room.
    pub fn sweep_full_volume(&self, folder: &Folder, bytes: u64) {
        self.sweep_assuming(folder, bytes, bytes);
    }

    fn sweep_assuming(&self, folder: &Folder, bytes: u64, most_available: u64) {
        let _alone = self.sweeping.lock().unwrap_or_else(PoisonError::into_inner);
        self.written_since_sweep.store(0, SeqCst);
        let before = self.used();
        let (found, oldest) = measure(folder);
        let available = folder.available_bytes().unwrap_or(u64::MAX).min(most_available);
        let limit = self.configured.min(found.saturating_add(available) / 10 * 9);
        self.limit.store(limit, SeqCst);
        // Nothing is given up for an entry that cannot fit.
        let wanted = if bytes <= limit { bytes } else { 0 };
        let left = shrink(folder, (found, oldest), limit - wanted.max(limit / 8));
        // Adding the difference keeps what was written meanwhile.
        self.used.fetch_add(left.wrapping_sub(before), SeqCst);
    }
}

/// Returns the bytes that are left, which exceed `goal` only if files cannot be removed.
fn shrink(folder: &Folder, mut measured: (u64, Vec<Stored>), goal: u64) -> u64 {
    loop {
        let (found, oldest) = measured;
        let mut left = found;
        for stored in oldest {
            if left > goal && folder.remove(&stored) {
                left -= stored.bytes;
            }
        }
        if left <= goal || left == found {
            return left;
        }
        measured = measure(folder);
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
