//! The tier that replicas share: Redis or Valkey, an S3 bucket or a folder.
//!
//! The store may be slow, gone or corrupt, so every wait for it has a limit. After a failure it
//! rests: look-ups miss and writes are dropped. Then one look-up tries it, and if that is
//! answered, it is in use again. A store that only refuses writes, as a full one does, is still read.

mod location;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use opendal::{ErrorKind, Operator};
use tokio::{
    runtime::Handle,
    sync::{OnceCell, Semaphore, watch},
    task::spawn_blocking,
    time::{Instant, timeout},
};

use super::{Key, entry};
use location::Location;
pub use location::SharedUrl;

/// For a look-up as a whole, however many keys it has.
const READ_TIME: Duration = Duration::from_secs(1);
/// How long a reply waits for its entries to be written.
const SETTLE_TIME: Duration = Duration::from_secs(1);
const WRITE_TIME: Duration = Duration::from_secs(10);
const REST_TIME: Duration = Duration::from_secs(5);
/// How long a miss is believed while the client uploads its module.
const UPLOAD_TIME: Duration = Duration::from_secs(2);
const READS_PER_LOOK_UP: usize = 32;
const WRITES_AT_ONCE: usize = 16;
/// A larger entry could not be read in time, and would count against the store.
const MAX_ENTRY_BYTES: usize = 32 << 20;
const MAX_BACKLOG_BYTES: usize = 128 << 20;
/// What a waiting write holds beyond its value.
const WRITE_OVERHEAD: usize = 1024;

pub struct SharedStore {
    location: Location,
    http: reqwest::Client,
    /// Made on demand, since a folder that cannot be reached at start-up may appear later.
    operator: OnceCell<Operator>,
    /// Writes begin on threads outside the runtime too.
    runtime: Handle,
    /// `None` while the store is healthy.
    rests_until: Mutex<Option<Instant>>,
    /// `None` unless the last write was refused.
    writes_rest_until: Mutex<Option<Instant>>,
    backlog: watch::Sender<Backlog>,
    writers: Semaphore,
    recent_misses: quick_cache::sync::Cache<Key, Instant>,
}

/// The writes that have not ended, numbered in the order of their start.
#[derive(Default)]
struct Backlog {
    pending: BTreeSet<u64>,
    next: u64,
    bytes: usize,
}

impl SharedStore {
    /// Reads the URL, and reaches for nothing.
    pub fn check(url: &SharedUrl) -> Result<()> {
        Location::parse(url).map(drop).context("bad --shared-cache")
    }

    /// Fails for a fault in the settings, and never for the state of the store.
    pub async fn open(url: &SharedUrl) -> Result<Arc<Self>> {
        let location = Location::parse(url).context("bad --shared-cache")?;
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but needs no cmake")]
        let provider = rustls::crypto::ring::default_provider();
        // It fails only if a provider is installed already.
        _ = provider.install_default();
        // OpenDAL makes a client of its own for any kind of store, and panics where this fails.
        let http = reqwest::Client::builder().no_proxy().build();
        let store = Arc::new(Self {
            location,
            http: http.context("--shared-cache needs the system's CA certificates")?,
            operator: OnceCell::new(),
            runtime: Handle::current(),
            rests_until: Mutex::new(None),
            writes_rest_until: Mutex::new(None),
            backlog: watch::Sender::default(),
            writers: Semaphore::new(WRITES_AT_ONCE),
            recent_misses: quick_cache::sync::Cache::new(1024),
        });
        let check = async {
            store.operator().await?;
            // Its text already holds its cause.
            store.location.try_connection().await.map_err(|error| anyhow!("{error}"))
        };
        if let Ok(Err(error)) = timeout(READ_TIME, check).await {
            store.record(Err(error));
        }
        Ok(store)
    }

    /// The values in the order of the keys. Those that came in time are kept.
    pub(super) async fn read(&self, keys: &[Key]) -> Vec<Option<Bytes>> {
        let mut values = vec![None; keys.len()];
        let is_known_miss = |key| {
            self.recent_misses.remove(key).is_some_and(|(_, when)| when.elapsed() < UPLOAD_TIME)
        };
        if keys.is_empty() || matches!(keys, [key] if is_known_miss(key)) || !self.may_read() {
            return values;
        }
        let mut has_answered = false;
        let read_all = async {
            let mut reads = stream::iter(0..keys.len())
                .map(|index| async move { (index, self.read_one(&keys[index]).await) })
                .buffer_unordered(READS_PER_LOOK_UP);
            while let Some((index, value)) = reads.next().await {
                values[index] = value?;
                has_answered = true;
            }
            Ok(())
        };
        // Boxed, so that a server with no store holds no room for it in each request.
        match timeout(READ_TIME, Box::pin(read_all)).await {
            Ok(outcome) => self.record(outcome),
            // Too many keys for the time are no fault of the store's.
            Err(_) if has_answered => self.record(Ok(())),
            Err(_) => self.record(Err(anyhow!("a look-up had no answer in {READ_TIME:?}"))),
        }
        values
    }

    /// The next look-up of this key alone is a miss, if it comes soon.
    pub(super) fn remember_miss(&self, key: Key) {
        self.recent_misses.insert(key, Instant::now());
    }

    /// Writes in the background, or not at all if the store has failed or is too far behind.
    pub(super) fn write(self: &Arc<Self>, key: Key, value: Bytes) {
        if value.len() > MAX_ENTRY_BYTES || !self.may_write() {
            return;
        }
        let (weight, mut number) = (value.len() + WRITE_OVERHEAD, None);
        self.backlog.send_if_modified(|backlog| {
            if backlog.bytes + weight <= MAX_BACKLOG_BYTES {
                number = Some(backlog.next);
                backlog.pending.insert(backlog.next);
                backlog.next += 1;
                backlog.bytes += weight;
            }
            // Nobody waits for the backlog to grow.
            false
        });
        let Some(number) = number else {
            tracing::debug!(%key, "the shared cache is too far behind to take an entry");
            return;
        };
        let store = Arc::clone(self);
        self.runtime.spawn(async move {
            let _turn = store.writers.acquire().await;
            if store.may_write() {
                match timeout(WRITE_TIME, Box::pin(store.write_one(&key, value))).await {
                    Ok(outcome) => store.record_write(outcome),
                    Err(_) => store.record(Err(anyhow!("a write had no answer"))),
                }
            }
            store.backlog.send_modify(|backlog| {
                backlog.pending.remove(&number);
                backlog.bytes -= weight;
            });
        });
    }

    /// Waits until the writes begun so far have ended.
    pub(super) async fn flush(&self) {
        let mut backlog = self.backlog.subscribe();
        let end = backlog.borrow().next;
        _ = backlog.wait_for(|now| now.pending.first().is_none_or(|&oldest| oldest >= end)).await;
    }

    /// A flush that a request can afford.
    pub(super) async fn settle(&self) {
        if self.is_healthy() {
            _ = timeout(SETTLE_TIME, self.flush()).await;
        }
    }

    async fn read_one(&self, key: &Key) -> Result<Option<Bytes>> {
        let operator = self.operator().await?;
        let read = async {
            let mut parts = operator.reader(&path(key)).await?.into_stream(..).await?;
            let mut stored = Vec::new();
            // No entry is longer, so what is cut short here fails its check.
            while stored.len() <= MAX_ENTRY_BYTES + WRITE_OVERHEAD
                && let Some(part) = parts.try_next().await?
            {
                bytes::BufMut::put(&mut stored, part);
            }
            Ok::<_, opendal::Error>(stored)
        };
        let stored = match read.await {
            Ok(stored) => stored,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        let key = *key;
        let check = move || entry::decode(&key, &stored.into_boxed_slice().into());
        let value = spawn_blocking(check).await?;
        Ok(value.inspect_err(|error| tracing::warn!(%key, %error, "bad shared cache entry")).ok())
    }

    async fn write_one(&self, key: &Key, value: Bytes) -> Result<()> {
        let key = *key;
        let parts = spawn_blocking(move || vec![entry::header(&key, &value).into(), value]).await?;
        self.operator().await?.write(&path(&key), parts).await?;
        Ok(())
    }

    async fn operator(&self) -> Result<&Operator> {
        let make = || async {
            let (location, http) = (self.location.clone(), self.http.clone());
            spawn_blocking(move || location.operator(http)).await?
        };
        self.operator.get_or_try_init(make).await
    }

    /// The look-up that ends a rest begins another, so that it alone pays if the store is down.
    fn may_read(&self) -> bool {
        match &mut *self.rest() {
            None => true,
            Some(until) if Instant::now() < *until => false,
            Some(until) => {
                *until = Instant::now() + REST_TIME;
                true
            }
        }
    }

    pub(super) fn is_healthy(&self) -> bool {
        self.rest().is_none()
    }

    fn record(&self, outcome: Result<()>) {
        let until = outcome.is_err().then(|| Instant::now() + REST_TIME);
        let was_healthy = std::mem::replace(&mut *self.rest(), until).is_none();
        match outcome {
            Ok(()) if !was_healthy => {
                *self.writes_rest_until.lock().unwrap_or_else(PoisonError::into_inner) = None;
                tracing::info!("the shared cache is back");
            }
            Err(error) if was_healthy => {
                let error = self.location.without_secrets(format!("{error:#}"));
                tracing::warn!(?error, "going on without the shared cache");
            }
            _ => {}
        }
    }

    fn may_write(&self) -> bool {
        let until = *self.writes_rest_until.lock().unwrap_or_else(PoisonError::into_inner);
        self.is_healthy() && until.is_none_or(|until| until <= Instant::now())
    }

    fn record_write(&self, outcome: Result<()>) {
        let until = outcome.is_err().then(|| Instant::now() + REST_TIME);
        let mut rest = self.writes_rest_until.lock().unwrap_or_else(PoisonError::into_inner);
        if let (None, Err(error)) = (std::mem::replace(&mut *rest, until), outcome) {
            let error = self.location.without_secrets(format!("{error:#}"));
            tracing::warn!(?error, "the shared cache takes no writes");
        }
    }

    fn rest(&self) -> MutexGuard<'_, Option<Instant>> {
        self.rests_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn path(key: &Key) -> String {
    let name = key.to_string();
    format!("{}/{name}.entry", &name[..2])
}
