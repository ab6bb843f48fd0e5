//! Who may call, and how much each may ask for.
//!
//! A server with no tenants in its configuration has one, which is its own user's. It may also make
//! one of each user who calls at a Unix socket, and of each guest: another user who calls on loopback.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    ops::Index,
    sync::{Mutex, OnceLock, PoisonError, RwLock, atomic::AtomicU64},
    time::Duration,
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use serde::Serialize;
use wavesmith_ir::miss::Kind;

use crate::{
    Config,
    admission::{Admission, Load, Place},
    cache::Key,
    config::{
        TenantLimits,
        tokens::{AllTokens, TokenDigest},
    },
    error::{Error, Excess},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TenantId(pub usize);

pub struct Tenants {
    /// Filled from the front, with room for the local users who have not called yet.
    all: Vec<OnceLock<Box<Tenant>>>,
    callers: Callers,
    /// Whether each user at a Unix socket is a tenant.
    separates_users: bool,
    /// The whole server's.
    pub queue: Admission,
    pub uploads: Admission,
}

enum Callers {
    /// A token of two tenants admits to neither.
    Tokens(RwLock<HashMap<TokenDigest, Option<TenantId>>>),
    /// By user ID. Whoever is not kept apart is the first tenant.
    Users(Mutex<HashMap<u32, TenantId>>),
}

pub struct Tenant {
    /// Empty for the tenant that everybody is.
    name: String,
    /// Its namespace in the caches.
    space: String,
    rate: Option<DefaultDirectRateLimiter>,
    /// The requests that are running or waiting.
    pub queue: Admission,
    /// The messages that are being received or answered, hits among them.
    uploads: Admission,
    /// An idle server takes a message of any size, but one tenant must not shut out the rest.
    largest_message: u64,
    /// How many steps it may run at once.
    pub workers: usize,
    may_store: bool,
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
    /// The kernels that were compiled, by the kind of their first reason.
    pub misses: [AtomicU64; Kind::ALL.len()],
}

/// Room in a tenant's share and in the server's whole, given up on drop.
pub struct Room {
    _places: [Place; 2],
}

impl Tenants {
    pub fn new(config: &Config) -> Self {
        let whole = Load { requests: config.queue_length.get(), bytes: config.queue_bytes() };
        let tenants = Self {
            all: (0..config.most_tenants()).map(|_| OnceLock::new()).collect(),
            callers: match config.tenants.is_empty() {
                false => Callers::Tokens(RwLock::default()),
                true => Callers::Users(Mutex::default()),
            },
            separates_users: config.separates_users(),
            queue: Admission::new(whole),
            uploads: Admission::new(Load { requests: usize::MAX, ..whole }),
        };
        for (index, each) in config.tenants.iter().enumerate() {
            tenants.add(index, &each.name, each.name.clone(), &each.limits);
        }
        if config.tenants.is_empty() {
            let allow_client_stores = config.allow_client_stores;
            let limits = TenantLimits { allow_client_stores, ..TenantLimits::default() };
            tenants.add(0, "", String::new(), &limits);
        }
        tenants.set_tokens(&config.tokens());
        tenants
    }

    fn add(
        &self,
        index: usize,
        name: &str,
        space: String,
        limits: &TenantLimits,
    ) -> Option<TenantId> {
        let is_alone = self.all.len() == 1 || !self.is_apart(TenantId(index));
        let (whole, parts) = (self.queue.limit(), if is_alone { 1 } else { 2 });
        let share = Load {
            requests: limits.queue_length.map_or(whole.requests.div_ceil(parts), usize::from),
            bytes: limits.queue_bytes.map_or(whole.bytes / parts as u64, |size| size.0),
        };
        let is_capped = parts > 1 || limits.queue_bytes.is_some();
        let tenant = Tenant {
            name: name.to_owned(),
            space,
            rate: limits.requests_per_second.map(|rate| limiter(rate, limits.burst)),
            queue: Admission::new(share),
            uploads: Admission::new(Load { requests: usize::MAX, ..share }),
            largest_message: if is_capped { share.bytes } else { u64::MAX },
            workers: limits.workers.map_or(usize::MAX, usize::from),
            may_store: limits.allow_client_stores,
            counters: Counters::default(),
        };
        self.all.get(index)?.set(Box::new(tenant)).ok().map(|()| TenantId(index))
    }

    /// Replaces every token. Those of a tenant that the server did not start with are left out.
    pub fn set_tokens(&self, all: &AllTokens) {
        let Callers::Tokens(current) = &self.callers else { return };
        let mut owners = HashMap::new();
        for (index, tenant) in self.iter().enumerate() {
            let id = Some(TenantId(index));
            for token in all.get(&tenant.name).iter().flat_map(|tokens| tokens.digests()) {
                let owner = owners.entry(token).or_insert(id);
                *owner = id.filter(|_| *owner == id);
            }
        }
        *current.write().unwrap_or_else(PoisonError::into_inner) = owners;
    }

    pub fn need_tokens(&self) -> bool {
        matches!(self.callers, Callers::Tokens(_))
    }

    /// Whether a tenant must learn nothing of the others.
    pub fn is_apart(&self, id: TenantId) -> bool {
        self.need_tokens() || self.separates_users || id != TenantId::default()
    }

    /// Whether a call may write to the client store. A guest may be a proxy or a tunnel, whose
    /// clients need not trust each other, so it has only the right that everybody has.
    pub fn may_store(&self, id: TenantId, is_guest: bool) -> bool {
        self[if is_guest { TenantId::default() } else { id }].may_store
    }

    /// `user` is who the kernel says is at the other end of a Unix socket.
    pub fn identify(
        &self,
        token: Option<&[u8]>,
        user: Option<u32>,
        guest: Option<u32>,
    ) -> Option<TenantId> {
        match (&self.callers, user.filter(|_| self.separates_users).or(guest)) {
            (Callers::Tokens(owners), _) => {
                let digest = TokenDigest::of(token?);
                *owners.read().unwrap_or_else(PoisonError::into_inner).get(&digest)?
            }
            (Callers::Users(users), Some(user)) => {
                let mut users = users.lock().unwrap_or_else(PoisonError::into_inner);
                if !users.contains_key(&user) {
                    let id = self.add_user(users.len() + 1, user)?;
                    users.insert(user, id);
                }
                users.get(&user).copied()
            }
            _ => Some(TenantId::default()),
        }
    }

    /// No configured name has a dot. The same number is somebody else on another machine, which
    /// may use the same shared cache.
    fn add_user(&self, index: usize, user: u32) -> Option<TenantId> {
        let machine = std::fs::read_to_string("/etc/machine-id").unwrap_or_default();
        let host = rustix::system::uname();
        let name = format!("uid.{user}");
        let space = format!("{name} {} {machine}", host.nodename().to_string_lossy());
        // Only they would run what they store.
        let limits = TenantLimits { allow_client_stores: true, ..TenantLimits::default() };
        self.add(index, &name, space, &limits)
    }

    /// In the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = &Tenant> {
        self.all.iter().map_while(|tenant| Some(&**tenant.get()?))
    }

    /// A place in the queue for a request that must be compiled.
    pub fn admit(&self, id: TenantId, bytes: u64) -> Result<Room, Error> {
        self.room(id, &self[id].queue, &self.queue, bytes)
    }

    /// Room for a message, which is asked for before its bytes are read.
    pub fn receive(&self, id: TenantId, bytes: u64) -> Result<Room, Error> {
        let share = self[id].largest_message;
        if bytes > share {
            return Err(Error::TooLarge { share });
        }
        self.room(id, &self[id].uploads, &self.uploads, bytes)
    }

    fn room(
        &self,
        id: TenantId,
        share: &Admission,
        whole: &Admission,
        bytes: u64,
    ) -> Result<Room, Error> {
        let own = if self.is_apart(id) { Excess::TenantQueue } else { Excess::Queue };
        let place = share.admit(bytes).ok_or(Error::Busy(own))?;
        Ok(Room { _places: [place, whole.admit(bytes).ok_or(Error::Busy(Excess::Queue))?] })
    }
}

impl Index<TenantId> for Tenants {
    type Output = Tenant;

    fn index(&self, id: TenantId) -> &Tenant {
        self.all[id.0].get().expect("an id is given out once its tenant is there")
    }
}

impl Tenant {
    /// What logs, metrics and folders call it.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { "anonymous" } else { &self.name }
    }

    /// A key in this tenant's namespace. Whatever a request leaves behind is kept under one.
    pub fn key(&self, domain: &'static str, value: &(impl Serialize + ?Sized)) -> Key {
        Key::of(domain, &(&self.space, value))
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

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn each_local_user_keeps_one_namespace_whoever_called_first() {
        let keys = |users: [u32; 3]| {
            let tenants =
                Tenants::new(&Config::parse_from(["wavesmithd", "--local-users=separate"]));
            users.map(|user| {
                tenants[tenants.identify(None, Some(user), None).unwrap()].key("reply", &0)
            })
        };
        let [first, second, again] = keys([1000, 1001, 1000]);
        assert!(first == again && first != second);
        assert!(keys([1001, 1000, 1000]) == [second, first, first]);
    }

    #[test]
    fn a_guest_is_kept_apart_and_the_servers_own_user_has_it_all() {
        let tenants = Tenants::new(&Config::parse_from(["wavesmithd"]));
        let [own, guest] = [None, Some(1001)].map(|it| tenants.identify(None, None, it).unwrap());
        assert!(tenants[own].key("reply", &0) != tenants[guest].key("reply", &0));
        assert!(tenants.is_apart(guest) && !tenants.is_apart(own));
        assert_eq!(tenants[own].queue.limit().requests, tenants.queue.limit().requests);
        assert_eq!(tenants.identify(None, Some(1001), None), Some(own));
    }
}
