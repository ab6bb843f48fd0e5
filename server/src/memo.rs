//! Keeps the attribute solver's results for each call-graph component, across modules and clients.
//!
//! A solve asks twice for every component, and moka's bookkeeping for each look-up cost as much as
//! the solving did. `quick_cache` only sets a bit.

use quick_cache::{Weighter, sync::Cache};
use rustc_hash::FxBuildHasher;
use wavesmith_passes::attributes::{Entry, Key, Memo};

/// What the cache spends on an entry besides its contents.
const OVERHEAD_BYTES: u64 = 64;
/// Sizes the cache's record of what it has evicted.
const TYPICAL_BYTES: u64 = 256;

/// Keys are digests already, so a weak hash is enough.
pub struct SolverMemo(Cache<Key, Entry, Bytes, FxBuildHasher>);

#[derive(Clone)]
struct Bytes;

impl Weighter<Key, Entry> for Bytes {
    fn weight(&self, _: &Key, entry: &Entry) -> u64 {
        entry.bytes() as u64 + OVERHEAD_BYTES
    }
}

impl SolverMemo {
    pub fn new(bytes: u64) -> Self {
        let entries = (bytes / TYPICAL_BYTES) as usize;
        Self(Cache::with(entries, bytes, Bytes, FxBuildHasher, Default::default()))
    }
}

impl Memo for SolverMemo {
    fn get(&self, key: &Key) -> Option<Entry> {
        self.0.get(key)
    }

    fn put(&self, key: Key, entry: Entry) {
        self.0.insert(key, entry);
    }
}
