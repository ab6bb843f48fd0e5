//! The calls of the client store, which keeps what clients' own compilers made.
//!
//! A call is routed by the first eight bytes of its first key. So those who claim one key meet at one
//! replica, and entries that belong together stay together if their keys start alike.

use std::time::Duration;

use bytes::Bytes;
use tonic::{Response, Streaming};

use crate::{
    Client, Error,
    client::Stub,
    proto::{ClaimRequest, ClaimResponse, FetchRequest, StoreEntry, StoreRequest},
};

/// The answer to [`Client::claim`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Claim {
    /// The entry, if it was there or came in time.
    pub entry: Option<StoreEntry>,
    /// While this lives, others who claim the key wait for the caller to store it.
    pub lease: Option<Lease>,
    /// Whether [`Client::store`] is allowed, with a lease or without.
    pub may_store: bool,
}

/// The turn to make an entry. Dropping it passes the turn on.
#[derive(Debug)]
pub struct Lease {
    _call: Streaming<ClaimResponse>,
}

impl Client {
    /// Those of the entries that the store has now.
    pub async fn fetch(&self, keys: Vec<Bytes>) -> Result<Vec<StoreEntry>, Error> {
        let client = self.routed_by_key(keys.first());
        let send = |mut stub: Stub, m| async move { stub.fetch(m).await };
        Ok(client.persist(0, &FetchRequest { keys }, send).await?.entries)
    }

    /// Gets an entry, or else the turn to make it. `time` is the longest that this waits for
    /// another's turn, and that its own lasts.
    pub async fn claim(&self, key: Bytes, time: Duration) -> Result<Claim, Error> {
        let client = self.routed_by_key(Some(&key));
        let time_ms = u32::try_from(time.as_millis()).unwrap_or(u32::MAX).max(1);
        let send = |mut stub: Stub, m| async move {
            let mut call = stub.claim(m).await?.into_inner();
            Ok(Response::new((call.message().await?, call)))
        };
        let (reply, call) = client.persist(time_ms, &ClaimRequest { key, time_ms }, send).await?;
        let ClaimResponse { entry, leased, may_store } =
            reply.ok_or(Error::Protocol("it does not answer the claim"))?;
        Ok(Claim { entry, lease: leased.then_some(Lease { _call: call }), may_store })
    }

    /// Stores entries, and ends their leases. It takes the right to do so.
    pub async fn store(&self, entries: Vec<StoreEntry>) -> Result<(), Error> {
        let client = self.routed_by_key(entries.first().map(|entry| &entry.key));
        let send = |mut stub: Stub, m| async move { stub.store(m).await };
        client.persist(0, &StoreRequest { entries }, send).await.map(drop)
    }
}
