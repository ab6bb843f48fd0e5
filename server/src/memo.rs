//! Keeps the attribute solver's results for each call-graph component, across modules and clients.

use std::hash::BuildHasherDefault;

use moka::{policy::EvictionPolicy, sync::Cache};
use rustc_hash::FxHasher;
use wavesmith_passes::attributes::{Entry, Key, Memo};

/// What moka spends on an entry besides its contents.
const OVERHEAD_BYTES: usize = 300;

/// Keys are digests already, so a weak hash is enough.
pub struct SolverMemo(Cache<Key, Entry, BuildHasherDefault<FxHasher>>);

impl SolverMemo {
    pub fn new(bytes: u64) -> Self {
        let weigh = |_: &Key, entry: &Entry| {
            u32::try_from(entry.bytes() + OVERHEAD_BYTES).unwrap_or(u32::MAX)
        };
        let builder = Cache::builder().max_capacity(bytes).eviction_policy(EvictionPolicy::lru());
        Self(builder.weigher(weigh).build_with_hasher(Default::default()))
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
