//! Single calls to a store of any kind, with no limit of time and no retry.

use anyhow::Result;
use bytes::Bytes;
use redis::cmd;

use super::{
    fault::Fault,
    location::Location,
    objects::{self, Objects},
    valkey::{self, Lane, Valkey},
};

/// Nothing is stored under this name. Asking for it shows that reads are answered.
const PROBE: &str = "probe";

pub(super) enum Backend {
    Valkey(Box<Valkey>),
    Objects(Box<Objects>),
}

impl Backend {
    /// Opens no connection.
    pub fn new(location: &Location) -> Result<Self> {
        Ok(match location {
            Location::Redis(server) => Self::Valkey(Box::new(Valkey::new(server)?)),
            Location::Objects(place) => Self::Objects(Box::new(Objects::new(place.clone())?)),
        })
    }

    pub fn reads_at_once(&self) -> usize {
        match self {
            Self::Valkey(_) => 1024,
            Self::Objects(_) => objects::CALLS_AT_ONCE,
        }
    }

    pub fn writes_at_once(&self) -> usize {
        match self {
            Self::Valkey(_) => 256,
            Self::Objects(_) => objects::CALLS_AT_ONCE,
        }
    }

    pub async fn get(&self, path: &str) -> Result<Option<Bytes>, Fault> {
        match self {
            Self::Valkey(store) => store.run(Lane::Reads, cmd("GET").arg(valkey::key(path))).await,
            Self::Objects(store) => store.get_in_turn(path).await,
        }
    }

    pub async fn put(&self, path: &str, parts: &[Bytes]) -> Result<(), Fault> {
        match self {
            Self::Valkey(store) => {
                let mut set = cmd("SET");
                set.arg(valkey::key(path)).arg(parts.concat());
                store.run(Lane::Writes, &set).await
            }
            Self::Objects(store) => store.put(path, parts.to_vec()).await,
        }
    }

    /// A read that waits behind no other.
    pub async fn ping(&self) -> Result<(), Fault> {
        match self {
            Self::Valkey(store) => store.run(Lane::Brief, cmd("GET").arg(valkey::key(PROBE))).await,
            Self::Objects(store) => store.get(PROBE).await.map(drop),
        }
    }

    /// Opens connections and fetches credentials, so that no request waits for that.
    pub async fn prepare(&self) -> Result<(), Fault> {
        self.ping().await?;
        match self {
            Self::Valkey(store) => store.connect_all().await,
            Self::Objects(_) => Ok(()),
        }
    }

    /// Later calls avoid the connections that calls are stuck on.
    pub fn abandon_connections(&self) {
        match self {
            Self::Valkey(store) => store.abandon_connections(),
            // An HTTP connection closes with the call that is given up.
            Self::Objects(_) => {}
        }
    }
}
