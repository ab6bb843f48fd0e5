//! The tier that replicas share: Redis or Valkey, an S3 bucket or a folder.
//!
//! The store may be far away, slow, gone or corrupt, so every wait for it has a limit. While it is
//! down, look-ups miss and writes are dropped. A store that only refuses writes, as a full one
//! does, is still read.

mod backend;
mod credentials;
mod fault;
mod health;
mod lease;
mod location;
mod objects;
mod read;
mod valkey;
mod write;

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::{runtime::Handle, time::Instant};

use super::Key;
use backend::Backend;
use health::Health;
use location::Location;
pub use location::SharedUrl;
use write::Writes;

/// A larger entry could not be read in time.
const MAX_ENTRY_BYTES: usize = 32 << 20;

pub struct SharedStore {
    location: Location,
    backend: Backend,
    /// Writes begin on threads outside the runtime too.
    runtime: Handle,
    health: Health,
    writes: Writes,
    recent_misses: quick_cache::sync::Cache<Key, Instant>,
}

impl SharedStore {
    /// Reads the URL, and reaches for nothing.
    /// Gives its folder, if it is one.
    pub fn check(url: &SharedUrl) -> Result<Option<std::path::PathBuf>> {
        Ok(match Location::parse(url).context("bad --shared-cache")? {
            Location::Objects(location::Place::Folder(path)) => Some(path),
            _ => None,
        })
    }

    /// Fails for a fault in the settings, and never for the state of the store.
    pub async fn open(url: &SharedUrl) -> Result<Arc<Self>> {
        let location = Location::parse(url).context("bad --shared-cache")?;
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but needs no cmake")]
        let provider = rustls::crypto::ring::default_provider();
        // It fails only if a provider is installed already.
        _ = provider.install_default();
        let backend = Backend::new(&location)?;
        let store = Arc::new(Self {
            location,
            runtime: Handle::current(),
            health: Health::default(),
            writes: Writes::new(backend.writes_at_once()),
            backend,
            recent_misses: quick_cache::sync::Cache::new(1024),
        });
        store.greet().await;
        Ok(store)
    }

    /// For the log.
    fn describe(&self, error: &anyhow::Error) -> String {
        self.location.without_secrets(format!("{error:#}"))
    }
}

/// The name of a key's entry or lease in the store.
fn path(key: &Key, extension: &str) -> String {
    let name = key.to_string();
    format!("{}/{name}.{extension}", &name[..2])
}

/// Runs work that hashes `bytes`, off the runtime's threads if they are many.
async fn hashing<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if bytes < 64 << 10 { Ok(work()) } else { Ok(tokio::task::spawn_blocking(work).await?) }
}
