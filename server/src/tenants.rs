//! Who may call, and how much each may ask for.
//!
//! A server with no tenants in its configuration has one, which everybody is.

use std::{
    collections::HashMap, num::NonZeroU32, ops::Index, sync::atomic::AtomicU64, time::Duration,
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use serde::Serialize;

use crate::{
    Config,
    admission::{Admission, Load, Place},
    cache::Key,
    config::{TenantLimits, TokenDigest},
    error::{Error, Excess},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TenantId(pub usize);

pub struct Tenants {
    all: Vec<Tenant>,
    tokens: HashMap<TokenDigest, TenantId>,
    /// The whole server's.
    pub queue: Admission,
    pub uploads: Admission,
}

pub struct Tenant {
    /// Empty for the tenant that everybody is.
    name: String,
    rate: Option<DefaultDirectRateLimiter>,
    /// The requests that are running or waiting.
    pub queue: Admission,
    /// The messages that are being received or answered, hits among them.
    uploads: Admission,
    /// An idle server takes a message of any size, but one tenant must not shut out the rest.
    largest_message: u64,
    /// How many steps it may run at once.
    pub workers: usize,
    /// Whether it may write to the client store.
    pub may_store: bool,
    pub counters: Counters,
}

#[derive(Default)]
pub struct Counters {
    pub requests: AtomicU64,
    pub cache_hits: AtomicU64,
    pub units_compiled: AtomicU64,
    pub worker_failures: AtomicU64,
    pub cache_hits_verified: AtomicU64,
    pub cache_mismatches: AtomicU64,
    pub store_hits: AtomicU64,
    pub store_misses: AtomicU64,
    pub store_writes: AtomicU64,
}

/// Room in a tenant's share and in the server's whole, given up on drop.
pub struct Room {
    _places: [Place; 2],
}

impl Tenants {
    pub fn new(config: &Config) -> Self {
        let whole = Load { requests: config.queue_length.get(), bytes: config.queue_bytes() };
        let parts = config.tenants.len().clamp(1, 2);
        let tenant = |name: &str, limits: &TenantLimits| {
            let share = Load {
                requests: limits.queue_length.map_or(whole.requests.div_ceil(parts), usize::from),
                bytes: limits.queue_bytes.map_or(whole.bytes / parts as u64, |size| size.0),
            };
            let is_capped = parts > 1 || limits.queue_bytes.is_some();
            Tenant {
                name: name.to_owned(),
                rate: limits.requests_per_second.map(|rate| limiter(rate, limits.burst)),
                queue: Admission::new(share),
                uploads: Admission::new(Load { requests: usize::MAX, ..share }),
                largest_message: if is_capped { share.bytes } else { u64::MAX },
                workers: limits.workers.map_or(usize::MAX, usize::from),
                may_store: limits.allow_client_stores,
                counters: Counters::default(),
            }
        };
        let (mut all, mut tokens) = (Vec::new(), HashMap::new());
        for each in &config.tenants {
            tokens.extend(each.tokens.iter().map(|&token| (token, TenantId(all.len()))));
            all.push(tenant(&each.name, &each.limits));
        }
        if all.is_empty() {
            let allow_client_stores = config.allow_client_stores;
            all.push(tenant("", &TenantLimits { allow_client_stores, ..TenantLimits::default() }));
        }
        let uploads = Admission::new(Load { requests: usize::MAX, ..whole });
        Self { all, tokens, queue: Admission::new(whole), uploads }
    }

    pub fn need_tokens(&self) -> bool {
        !self.tokens.is_empty()
    }

    pub fn authenticate(&self, token: Option<&[u8]>) -> Option<TenantId> {
        match self.need_tokens() {
            true => self.tokens.get(&TokenDigest::of(token?)).copied(),
            false => Some(TenantId::default()),
        }
    }

    /// In the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = &Tenant> {
        self.all.iter()
    }

    /// A place in the queue for a request that must be compiled.
    pub fn admit(&self, id: TenantId, bytes: u64) -> Result<Room, Error> {
        self.room(&self[id].queue, &self.queue, bytes)
    }

    /// Room for a message, which is asked for before its bytes are read.
    pub fn receive(&self, id: TenantId, bytes: u64) -> Result<Room, Error> {
        let share = self[id].largest_message;
        if bytes > share {
            return Err(Error::TooLarge { share });
        }
        self.room(&self[id].uploads, &self.uploads, bytes)
    }

    fn room(&self, share: &Admission, whole: &Admission, bytes: u64) -> Result<Room, Error> {
        let own = if self.need_tokens() { Excess::TenantQueue } else { Excess::Queue };
        let place = share.admit(bytes).ok_or(Error::Busy(own))?;
        Ok(Room { _places: [place, whole.admit(bytes).ok_or(Error::Busy(Excess::Queue))?] })
    }
}

impl Index<TenantId> for Tenants {
    type Output = Tenant;

    fn index(&self, id: TenantId) -> &Tenant {
        &self.all[id.0]
    }
}

impl Tenant {
    /// What logs, metrics and folders call it.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { "anonymous" } else { &self.name }
    }

    /// A key in this tenant's namespace. Whatever a request leaves behind is kept under one.
    pub fn key(&self, domain: &'static str, value: &(impl Serialize + ?Sized)) -> Key {
        Key::of(domain, &(&self.name, value))
    }

    /// Counts one request against the rate, or says how long it is until one may be.
    pub fn count_request(&self) -> Result<(), Duration> {
        let Some(rate) = &self.rate else { return Ok(()) };
        rate.check().map_err(|until| until.wait_time_from(rate.clock().now()))
    }

    /// The same for one job of many, which waits for its turn.
    pub async fn pace(&self) {
        while let Err(wait) = self.count_request() {
            tokio::time::sleep(wait).await;
        }
    }
}

/// The burst is a second's worth unless it is stated. Two let an upload follow its digest.
fn limiter(per_second: f64, burst: Option<NonZeroU32>) -> DefaultDirectRateLimiter {
    let quota = Quota::with_period(Duration::from_secs_f64(1.0 / per_second));
    let quota = quota.expect("the configuration bounds the rate");
    let usual = NonZeroU32::MIN.saturating_add((per_second.ceil() as u32).max(2) - 1);
    RateLimiter::direct(quota.allow_burst(burst.unwrap_or(usual)))
}
