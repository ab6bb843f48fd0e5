//! What earlier requests were, so that a miss can be explained.
//!
//! Each request that was planned leaves a *record*, under the key of its reply. Each name has a list
//! of its latest *visits*, which point at records. A hit only puts its visit at the front, so undoing
//! an edit counts as a request too. Memory has the visits since the server started, and the disk the
//! rest. Both reach the disk a moment later, many at a time, so that no request waits for it.
//!
//! Every key is a tenant's. Nothing that is lost here costs more than an explanation.

use std::{
    hash::{BuildHasher, Hash},
    mem,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use moka::policy::EvictionPolicy;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use wavesmith_driver::misses::Record;

use crate::{
    Config,
    cache::{Cache, Key},
    request::Request,
    tenants::Tenant,
};

const MAX_VISITS: usize = 64;
/// A hit may point at no record, as that of a refusal does. The visit before it then counts.
const MAX_VISITS_OF_A_FORM: usize = 3;
/// How many names and records may wait for the disk, and for how long.
const MAX_UNSAVED: usize = 1 << 14;
const SAVE_DELAY: Duration = Duration::from_secs(1);
/// What an entry costs in memory beyond its contents.
const OVERHEAD: usize = 384;

pub struct History {
    memory: moka::sync::Cache<Key, Entry>,
    limit: u64,
    folder: Option<(PathBuf, u64)>,
    /// Opened on first use.
    disk: OnceLock<Cache>,
    unsaved: Mutex<Vec<Key>>,
    /// Held while saving, so that a flush waits for a save that is under way.
    saving: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
enum Entry {
    Name(Arc<Mutex<Name>>),
    Record(Bytes),
}

#[derive(Default)]
struct Name {
    /// The latest first.
    visits: Vec<Visit>,
    is_unsaved: bool,
}

/// Where a request stands in the history.
#[derive(Clone, Copy)]
pub struct Place {
    name: Key,
    visit: Visit,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Visit {
    /// Hashes of what tells apart the requests of one name that exist side by side, the weightiest
    /// first: the variant, the output's kind, the target and the selected kernels.
    form: [u32; 4],
    reply: Key,
}

impl Place {
    /// `None` for a request that is not recorded.
    pub fn of(request: &Request, tenant: &Tenant, reply: Key) -> Option<Self> {
        fn short(value: impl Hash) -> u32 {
            FxBuildHasher.hash_one(value) as u32
        }
        let (settings, variant) = (&request.settings, request.variant.as_deref()?);
        let name = Some(&*request.sources[0].name).filter(|it| !it.is_empty()).unwrap_or(variant);
        let target = (settings.target.gpu.name(), settings.target.xnack, settings.target.sramecc);
        let goal = mem::discriminant(&settings.goal);
        let form = [short(variant), short(goal), short(target), short(&settings.kernels)];
        let place = || Self { name: tenant.key("visits", name), visit: Visit { form, reply } };
        settings.is_recorded.then(place)
    }
}

impl Visit {
    /// The reply's key is the tenant's, so this one is too.
    fn record(&self) -> Key {
        Key::of("record", &(Record::FORMAT, self.reply))
    }
}

impl History {
    pub fn new(config: &Config) -> Arc<Self> {
        let weigh = |_: &Key, entry: &Entry| {
            let bytes = match entry {
                Entry::Name(name) => lock(name).visits.capacity() * size_of::<Visit>(),
                Entry::Record(record) => record.len(),
            };
            (bytes + OVERHEAD).try_into().unwrap_or(u32::MAX)
        };
        let limit = config.history_bytes();
        let memory = moka::sync::Cache::builder().max_capacity(limit).weigher(weigh);
        Arc::new(Self {
            memory: memory.eviction_policy(EvictionPolicy::lru()).build(),
            limit,
            folder: config.history_disk(),
            disk: OnceLock::new(),
            unsaved: Mutex::default(),
            saving: tokio::sync::Mutex::default(),
        })
    }

    /// So that one module cannot push out all others.
    pub fn largest_record(&self) -> usize {
        (self.limit / 4) as usize
    }

    /// The record of the last request of this name that is most like this one.
    pub async fn earlier(&self, place: Place) -> Option<Bytes> {
        let mut visits = self.visits(place.name).await;
        let unlike = |visit: &Visit| [0, 1, 2, 3].map(|at| visit.form[at] != place.visit.form[at]);
        visits.sort_by_key(unlike);
        for key in visits.iter().take(2 * MAX_VISITS_OF_A_FORM).map(Visit::record) {
            if let Some(Entry::Record(record)) = self.memory.get(&key) {
                return Some(record);
            }
            if let Some(record) = self.load(&key).await {
                return Some(record);
            }
        }
        None
    }

    /// Makes this the last request of its name.
    pub fn visit(self: &Arc<Self>, Place { name: key, visit }: Place) {
        let entry = self.memory.get(&key);
        let entry =
            entry.unwrap_or_else(|| self.memory.get_with(key, || Entry::Name(Arc::default())));
        let Entry::Name(shared) = &entry else { return };
        let mut name = lock(shared);
        if name.visits.first() == Some(&visit) {
            return;
        }
        let room = name.visits.capacity();
        put_first(&mut name.visits, visit);
        let has_grown = name.visits.capacity() > room;
        name.is_unsaved = name.is_unsaved || self.save_soon(key);
        drop(name);
        if has_grown {
            self.memory.insert(key, entry);
        }
    }

    pub fn keep(self: &Arc<Self>, place: Place, record: Vec<u8>) {
        let key = place.visit.record();
        let is_large = record.len() as u64 > self.limit / 1024;
        self.memory.insert(key, Entry::Record(record.into_boxed_slice().into()));
        // moka would otherwise evict only after many more writes.
        if is_large {
            self.memory.run_pending_tasks();
        }
        self.save_soon(key);
    }

    /// Waits until all that has happened so far would survive the end of this process.
    pub async fn flush(&self) {
        let _saving = self.saving.lock().await;
        let unsaved = mem::take(&mut *lock(&self.unsaved));
        for key in unsaved {
            let bytes = match self.memory.get(&key) {
                Some(Entry::Record(record)) => Some(record),
                Some(Entry::Name(name)) => {
                    lock(&name).is_unsaved = false;
                    postcard::to_stdvec(&self.visits(key).await).ok().map(Bytes::from)
                }
                None => None,
            };
            self.disk().zip(bytes).into_iter().for_each(|(disk, bytes)| disk.put(key, bytes));
        }
        if let Some(disk) = self.disk.get() {
            disk.flush().await;
        }
    }

    /// Says whether it will be.
    fn save_soon(self: &Arc<Self>, key: Key) -> bool {
        let mut unsaved = lock(&self.unsaved);
        if self.folder.is_none() || unsaved.len() >= MAX_UNSAVED {
            return false;
        }
        if unsaved.is_empty() {
            let history = Arc::clone(self);
            tokio::spawn(async move {
                tokio::time::sleep(SAVE_DELAY).await;
                history.flush().await;
            });
        }
        unsaved.push(key);
        true
    }

    /// Those in memory, then those on disk.
    async fn visits(&self, name: Key) -> Vec<Visit> {
        let recent = match self.memory.get(&name) {
            Some(Entry::Name(name)) => lock(&name).visits.clone(),
            _ => Vec::new(),
        };
        let saved = self.load(&name).await.and_then(|bytes| postcard::from_bytes(&bytes).ok());
        let mut visits = saved.unwrap_or_default();
        recent.into_iter().rev().for_each(|visit| put_first(&mut visits, visit));
        visits
    }

    async fn load(&self, key: &Key) -> Option<Bytes> {
        self.disk()?.get_local(key).await
    }

    fn disk(&self) -> Option<&Cache> {
        self.folder
            .as_ref()
            .map(|folder| self.disk.get_or_init(|| Cache::open(0, Some(folder.clone()))))
    }
}

fn put_first(visits: &mut Vec<Visit>, visit: Visit) {
    let mut alike = 1;
    visits.retain(|other| {
        alike += usize::from(*other != visit && other.form == visit.form);
        *other != visit && (other.form != visit.form || alike <= MAX_VISITS_OF_A_FORM)
    });
    visits.truncate(MAX_VISITS - 1);
    visits.insert(0, visit);
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
