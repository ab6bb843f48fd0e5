//! The calls of the client store. An entry is kept as its `StoreEntry`, encoded.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use bytes::Bytes;
use futures::{
    FutureExt, StreamExt,
    stream::{self, BoxStream},
};
use object::{
    LittleEndian as LE,
    elf::{EM_AMDGPU, FileHeader64},
    read::elf::FileHeader,
};
use prost::Message;
use rustc_hash::FxHashSet;
use serde::de::IgnoredAny;
use tonic::{Request, Status};
use wavesmith_proto::v1;

use super::{Service, caller, to_proto};
use crate::{
    cache::Key,
    client_store::{Claim, KIND},
    metrics::METRICS,
    socket::Peer,
    tenants::{Tenant, TenantId},
};

const MAX_KEYS: usize = 1024;
const MAX_ENTRY_BYTES: usize = 16 << 20;
const MAX_LEASE: Duration = Duration::from_secs(600);
/// A look-up goes by so many keys at a time, and ends once it has found so much.
const KEYS_AT_ONCE: usize = 16;
const ENOUGH_BYTES: usize = 64 << 20;

pub type Claims = BoxStream<'static, Result<v1::ClaimResponse, Status>>;

pub async fn fetch(
    service: &Service,
    request: v1::FetchRequest,
    tenant: TenantId,
) -> Result<v1::FetchResponse, Status> {
    let tenant = &service.compiler.tenants[tenant];
    let (mut keys, mut seen) = (keys(tenant, request.keys.iter())?, FxHashSet::default());
    keys.retain(|&key| seen.insert(key));
    let (mut entries, mut size) = (Vec::new(), 0);
    'look_up: for keys in keys.chunks(KEYS_AT_ONCE) {
        for value in service.compiler.client_store.get(keys).await.into_iter().flatten() {
            size += value.len();
            entries.extend(v1::StoreEntry::decode(value));
            if size >= ENOUGH_BYTES {
                break 'look_up;
            }
        }
    }
    tenant.counters.store_hits.fetch_add(entries.len() as u64, Relaxed);
    Ok(v1::FetchResponse { entries })
}

pub async fn claim(
    service: &Service,
    request: Request<v1::ClaimRequest>,
) -> Result<Claims, Status> {
    let ((tenant, may_store), request) = (writer(service, &request), request.into_inner());
    let key = key(tenant, &request.key)?;
    let time = Duration::from_millis(request.time_ms.into());
    if time.is_zero() || time > MAX_LEASE {
        return Err(Status::invalid_argument("time_ms must be from 1 to 600,000"));
    }
    let (entry, lease) = match service.compiler.client_store.claim(key, may_store, time).await {
        Claim::Found(value) => (v1::StoreEntry::decode(value).ok(), None),
        Claim::Leased(lease) => (None, Some(lease)),
        Claim::Absent => (None, None),
    };
    if entry.is_some() {
        tenant.counters.store_hits.fetch_add(1, Relaxed);
    } else {
        tenant.counters.store_misses.fetch_add(1, Relaxed);
        METRICS.misses.get_or_create(&[("kind", KIND)]).inc();
    }
    let reply = Ok(v1::ClaimResponse { entry, leased: lease.is_some(), may_store });
    // The stream owns the lease, which therefore ends with the call, however that ends.
    let stopping = service.lifetime.stopping.clone();
    let hold = async move {
        if let Some(lease) = lease {
            stopping.run_until_cancelled(lease.hold()).await;
        }
        stream::empty()
    };
    Ok(stream::iter([reply]).chain(hold.flatten_stream()).boxed())
}

pub async fn store(
    service: &Service,
    request: Request<v1::StoreRequest>,
) -> Result<v1::StoreResponse, Status> {
    let compiler = &service.compiler;
    let ((tenant, may_store), request) = (writer(service, &request), request.into_inner());
    if !may_store {
        return Err(Status::permission_denied(match compiler.tenants.need_tokens() {
            true => {
                "this tenant may not store; that takes `allow-client-stores = true` in its table"
            }
            false => "clients may not store here; that takes --allow-client-stores",
        }));
    }
    let keys = keys(tenant, request.entries.iter().map(|entry| &entry.key))?;
    let size = request.encoded_len();
    let work = move || request.entries.iter().map(checked).collect::<Result<Vec<_>, _>>();
    let values = compiler.threads.run_if_large(size, work).await.map_err(to_proto::status)??;
    tenant.counters.store_writes.fetch_add(values.len() as u64, Relaxed);
    // The first comes last, so that whoever waits for it finds those that go with it.
    keys.into_iter().zip(values).rev().for_each(|(key, it)| compiler.client_store.put(key, it));
    compiler.client_store.settle().await;
    Ok(v1::StoreResponse {})
}

/// The caller's tenant, and whether this call may store.
fn writer<'a, T>(service: &'a Service, request: &Request<T>) -> (&'a Tenant, bool) {
    let (tenants, id) = (&service.compiler.tenants, caller::of(request).tenant);
    let is_guest = request.extensions().get::<Peer>().is_some_and(|peer| peer.guest.is_some());
    (&tenants[id], tenants.may_store(id, is_guest))
}

fn keys<'a>(
    tenant: &Tenant,
    keys: impl ExactSizeIterator<Item = &'a Bytes>,
) -> Result<Vec<Key>, Status> {
    if keys.len() > MAX_KEYS {
        return Err(Status::invalid_argument(format!("a call may name at most {MAX_KEYS} keys")));
    }
    keys.map(|each| key(tenant, each)).collect()
}

fn key(tenant: &Tenant, key: &[u8]) -> Result<Key, Status> {
    match key.len() {
        32 => Ok(tenant.key("client store", key)),
        _ => Err(Status::invalid_argument("a key is 32 bytes")),
    }
}

fn checked(entry: &v1::StoreEntry) -> Result<Bytes, Status> {
    let header = FileHeader64::<LE>::parse(&*entry.code);
    let is_for_gpu = header.is_ok_and(|it| it.is_little_endian() && it.e_machine(LE) == EM_AMDGPU);
    let fault = if entry.code.len() + entry.json.len() > MAX_ENTRY_BYTES {
        "an entry may hold at most 16 MiB"
    } else if !entry.code.is_empty() && !is_for_gpu {
        "an entry's code must be an ELF file for an AMD GPU"
    } else if serde_json::from_str::<IgnoredAny>(&entry.json).is_err() {
        "an entry's json must be JSON"
    } else {
        return Ok(entry.encode_to_vec().into());
    };
    Err(Status::invalid_argument(fault))
}
