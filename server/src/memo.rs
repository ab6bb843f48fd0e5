//! Keeps the attribute solver's results for each call-graph component, across a tenant's modules.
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
pub struct SolverMemo(Cache<(usize, Key), Entry, Bytes, FxBuildHasher>);

/// The part that one tenant sees. A report counts the functions that were solved, which would
/// otherwise tell what others have sent.
pub struct TenantMemo<'a>(&'a SolverMemo, usize);

#[derive(Clone)]
struct Bytes;

impl Weighter<(usize, Key), Entry> for Bytes {
    fn weight(&self, _: &(usize, Key), entry: &Entry) -> u64 {
        entry.bytes() as u64 + OVERHEAD_BYTES
    }
}

impl SolverMemo {
    pub fn new(bytes: u64) -> Self {
        let entries = (bytes / TYPICAL_BYTES) as usize;
        Self(Cache::with(entries, bytes, Bytes, FxBuildHasher, Default::default()))
    }

    pub fn of(&self, tenant: usize) -> TenantMemo<'_> {
        TenantMemo(self, tenant)
    }
}

impl Memo for TenantMemo<'_> {
    fn get(&self, key: &Key) -> Option<Entry> {
        self.0.0.get(&(self.1, *key))
    }

    fn put(&self, key: Key, entry: Entry) {
        self.0.0.insert((self.1, key), entry);
    }
}
