//! An S3 bucket or a folder, through OpenDAL.

use std::{fs::DirBuilder, os::unix::fs::DirBuilderExt};

use anyhow::{Context, Result};
use bytes::{BufMut, Bytes};
use futures::TryStreamExt;
use opendal::{ErrorKind, Operator, layers::HttpClientLayer, raw::HttpClient, services};
use tokio::{
    sync::{OnceCell, Semaphore},
    task::spawn_blocking,
};

use super::{
    MAX_ENTRY_BYTES,
    fault::{Fault, Kind},
    location::Place,
};
use crate::cache::entry::HEADER_BYTES;

/// For reads, and again for writes. Each call holds a descriptor.
pub(super) const CALLS_AT_ONCE: usize = 64;

pub(super) struct Objects {
    place: Place,
    http: reqwest::Client,
    /// Made on demand, since a folder that cannot be reached at start-up may appear later.
    operator: OnceCell<Operator>,
    readers: Semaphore,
}

impl Objects {
    pub fn new(place: Place) -> Result<Self> {
        // OpenDAL makes a client of its own for any kind of store, and panics where this fails.
        let http = reqwest::Client::builder().no_proxy().build();
        let http = http.context("--shared-cache needs the system's CA certificates")?;
        Ok(Self { place, http, operator: OnceCell::new(), readers: Semaphore::new(CALLS_AT_ONCE) })
    }

    pub async fn get_in_turn(&self, path: &str) -> Result<Option<Bytes>, Fault> {
        let _turn = self.readers.acquire().await;
        self.get(path).await
    }

    pub async fn get(&self, path: &str) -> Result<Option<Bytes>, Fault> {
        let operator = self.operator().await?;
        let read = async {
            let mut parts = operator.reader(path).await?.into_stream(..).await?;
            let mut stored = Vec::new();
            // No entry is longer, so what is cut short here fails its check.
            while stored.len() <= MAX_ENTRY_BYTES + HEADER_BYTES
                && let Some(part) = parts.try_next().await?
            {
                stored.put(part);
            }
            Ok::<_, opendal::Error>(stored)
        };
        match read.await {
            Ok(stored) => Ok(Some(stored.into_boxed_slice().into())),
            Err(error) => match (error.kind(), &self.place) {
                // S3 admits that an object is missing only to those who may list the bucket.
                (ErrorKind::NotFound, _) | (ErrorKind::PermissionDenied, Place::S3 { .. }) => {
                    Ok(None)
                }
                _ => Err(error.into()),
            },
        }
    }

    pub async fn put(&self, path: &str, parts: Vec<Bytes>) -> Result<(), Fault> {
        self.operator().await?.write(path, parts).await?;
        Ok(())
    }

    async fn operator(&self) -> Result<&Operator> {
        let make = || async {
            let (place, http) = (self.place.clone(), self.http.clone());
            spawn_blocking(move || operator(&place, HttpClient::with(http))).await?
        };
        self.operator.get_or_try_init(make).await
    }
}

/// This blocks while it makes a folder. It opens no connection.
fn operator(place: &Place, http: HttpClient) -> Result<Operator> {
    Ok(match place {
        Place::S3 { bucket, prefix, endpoint, region, credentials } => {
            let s3 = services::S3::default()
                .bucket(bucket)
                .root(prefix)
                .endpoint(endpoint)
                .region(region)
                .credential_provider_chain(credentials.chain(region, http.clone()))
                .disable_config_load()
                .disable_ec2_metadata();
            Operator::new(s3)?.layer(HttpClientLayer::new(http)).finish()
        }
        Place::Folder(path) => {
            let root = path.to_str().context("the folder's name is not UTF-8")?;
            // Entries hold tenants' code. A folder that is there keeps its own mode.
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            let partial = format!("{root}/partial");
            Operator::new(services::Fs::default().root(root).atomic_write_dir(&partial))?.finish()
        }
    })
}

impl From<opendal::Error> for Fault {
    fn from(error: opendal::Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::RateLimited => Kind::Busy,
            _ if error.is_temporary() => Kind::Temporary,
            _ => Kind::Lasting,
        };
        Self { kind, error: error.into() }
    }
}
