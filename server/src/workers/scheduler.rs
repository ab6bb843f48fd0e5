//! Decides whose step runs next.
//!
//! There are as many slots as workers. A free slot goes to the tenant that was served longest ago,
//! among those below their own limit. Within a tenant it goes to an interactive request before a
//! batch one; among those, to the client that was served longest ago; among its requests, to the
//! one that was served longest ago; and within that, to the costliest batch, so that the last to
//! finish is a short one. Arriving counts as being served, or a stream of newcomers could keep a
//! request from its second step for ever.
//!
//! A step can take seconds, which is too long for a JIT. So there are express slots besides,
//! which go in the same order, but only when no other is free, and only to a small interactive
//! request that holds no slot. They count against a tenant's limit and as its turn.
//!
//! A request holds many times its input once it has been read. So while those that have started
//! hold their budget, newcomers get no slot, and the workers go to finishing. The budget is tested
//! without the newcomer's own size, or a large one would never fit. Small requests have a budget of
//! their own, and each tenant may always start one request of each priority, so that nobody's long
//! compiles shut out the rest.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use rustc_hash::FxHashMap;
use tokio::sync::oneshot;

use crate::tenants::TenantId;

/// The largest module that is small. Triton's kernels are below it.
const SMALL_TEXT_BYTES: usize = 512 << 10;
/// Bitcode holds about eight times the code in the same room.
const SMALL_BITCODE_BYTES: usize = SMALL_TEXT_BYTES / 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    #[default]
    Interactive,
    Batch,
    /// The server's own checks of its cache.
    Background,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Caller {
    pub tenant: TenantId,
    /// The same for all requests of one client.
    pub client: u64,
    pub priority: Priority,
    /// How long it has said that it will wait for the whole call.
    pub patience: Option<Duration>,
    /// Whether it is known to ask for little work.
    pub is_small: bool,
}

impl Caller {
    /// Libraries are left out, since only what the module calls is taken from them.
    pub fn with_module(self, module: &[u8]) -> Self {
        let limit = if is_bitcode(module) { SMALL_BITCODE_BYTES } else { SMALL_TEXT_BYTES };
        Self { is_small: module.len() <= limit, ..self }
    }
}

fn is_bitcode(module: &[u8]) -> bool {
    matches!(module, [b'B', b'C', 0xC0, 0xDE, ..] | [0xDE, 0xC0, 0x17, 0x0B, ..])
}

/// About what the server holds of a module between reading it and replying.
pub fn footprint(module: &[u8]) -> u64 {
    (256 << 10) + module.len() as u64 * if is_bitcode(module) { 24 } else { 4 }
}

pub struct Scheduler(Mutex<State>);

#[derive(Default)]
struct State {
    /// For each [`Lane`].
    free: [usize; 2],
    /// Counts grants, tickets and waiters, to order them.
    clock: u64,
    requests: FxHashMap<u64, Queue>,
    clients: FxHashMap<u64, Client>,
    tenants: Vec<Share>,
    /// The footprints of the large and of the small requests that have started.
    started_bytes: [u64; 2],
    budget: u64,
}

#[derive(Clone, Copy)]
enum Lane {
    Ordinary,
    Express,
}

struct Share {
    served: u64,
    /// How many more slots the tenant may take.
    allowance: usize,
    /// Its requests that have started, for each [`Priority`].
    started: [usize; 3],
}

impl Share {
    fn new(allowance: usize) -> Self {
        Self { served: 0, allowance, started: [0; 3] }
    }
}

struct Queue {
    caller: Caller,
    /// What it adds to the started bytes with its next slot, and what it has added.
    footprint: u64,
    has_started: bool,
    served: u64,
    held: usize,
    waiters: BTreeMap<(Reverse<u64>, u64), oneshot::Sender<Slot>>,
}

#[derive(Default)]
struct Client {
    served: u64,
    requests: usize,
}

/// One request's standing with the scheduler.
pub struct Ticket {
    scheduler: Arc<Scheduler>,
    id: u64,
}

/// The right to run one worker, passed on when dropped.
pub struct Slot(Option<(Arc<Scheduler>, Grant)>);

#[derive(Clone, Copy)]
struct Grant {
    request: u64,
    /// A slot can outlive its request's ticket.
    tenant: TenantId,
    lane: Lane,
}

impl Scheduler {
    /// `limits` has the most slots that each tenant may hold; later tenants have no limit. `budget`
    /// is in bytes of [`footprint`].
    pub fn new(
        slots: usize,
        express_slots: usize,
        limits: impl IntoIterator<Item = usize>,
        budget: u64,
    ) -> Arc<Self> {
        let tenants = limits.into_iter().map(Share::new).collect();
        let state = State { free: [slots, express_slots], tenants, budget, ..State::default() };
        Arc::new(Self(Mutex::new(state)))
    }

    /// Of the ordinary slots.
    pub fn free(&self) -> usize {
        self.lock().free[Lane::Ordinary as usize]
    }

    pub fn ticket(self: &Arc<Self>, caller: Caller) -> Ticket {
        let mut state = self.lock();
        let id = state.tick();
        let known = state.tenants.len().max(caller.tenant.0 + 1);
        state.tenants.resize_with(known, || Share::new(usize::MAX));
        let waiters = BTreeMap::new();
        let queue =
            Queue { caller, footprint: 0, has_started: false, served: id, held: 0, waiters };
        state.requests.insert(id, queue);
        state
            .clients
            .entry(caller.client)
            .or_insert(Client { served: id, requests: 0 })
            .requests += 1;
        Ticket { scheduler: Arc::clone(self), id }
    }

    /// Hands out every slot that somebody may have.
    fn dispatch(self: &Arc<Self>, state: &mut State) {
        for lane in [Lane::Ordinary, Lane::Express] {
            while let Some((grant, waiter)) = state.next_waiter(lane) {
                match waiter.send(Slot(Some((Arc::clone(self), grant)))) {
                    Ok(()) => state.note_granted(grant),
                    // That step was cancelled. Disarm the slot, or its drop would come back here.
                    Err(mut slot) => slot.0 = None,
                }
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    /// Linear in the requests, whose number admission bounds.
    fn next_waiter(&mut self, lane: Lane) -> Option<(Grant, oneshot::Sender<Slot>)> {
        if self.free[lane as usize] == 0 {
            return None;
        }
        let (clients, tenants) = (&self.clients, &self.tenants);
        let [large, small] = self.started_bytes;
        let has_room = [large < self.budget, small < self.budget / 4];
        let waiting = self.requests.iter_mut().filter(|(_, queue)| {
            let Caller { tenant, priority, is_small, .. } = queue.caller;
            let share = &tenants[tenant.0];
            let may_start =
                has_room[usize::from(is_small)] || share.started[priority as usize] == 0;
            queue.waits_for(lane) && share.allowance > 0 && (may_start || !queue.is_newcomer())
        });
        let (&id, queue) = waiting.min_by_key(|(id, queue)| {
            let Caller { tenant, client, priority, .. } = queue.caller;
            let among_tenants = (priority == Priority::Background, tenants[tenant.0].served);
            (among_tenants, priority, clients[&client].served, queue.served, **id)
        })?;
        let grant = Grant { request: id, tenant: queue.caller.tenant, lane };
        Some((grant, queue.waiters.pop_first()?.1))
    }

    fn note_granted(&mut self, Grant { request, tenant, lane }: Grant) {
        let now = self.tick();
        self.free[lane as usize] -= 1;
        let share = &mut self.tenants[tenant.0];
        (share.served, share.allowance) = (now, share.allowance - 1);
        let Some(queue) = self.requests.get_mut(&request) else { return };
        if queue.is_newcomer() {
            queue.has_started = true;
            share.started[queue.caller.priority as usize] += 1;
            self.started_bytes[usize::from(queue.caller.is_small)] += queue.footprint;
        }
        (queue.served, queue.held) = (now, queue.held + 1);
        self.clients.entry(queue.caller.client).and_modify(|client| client.served = now);
    }

    fn note_released(&mut self, Grant { request, tenant, lane }: Grant) {
        self.free[lane as usize] += 1;
        self.tenants[tenant.0].allowance += 1;
        self.requests.entry(request).and_modify(|queue| queue.held -= 1);
    }
}

impl Queue {
    fn is_newcomer(&self) -> bool {
        self.footprint > 0 && !self.has_started
    }

    fn waits_for(&self, lane: Lane) -> bool {
        let Caller { priority, is_small, .. } = self.caller;
        let may_use = match lane {
            Lane::Ordinary => true,
            Lane::Express => priority == Priority::Interactive && is_small && self.held == 0,
        };
        may_use && !self.waiters.is_empty()
    }
}

impl Ticket {
    /// Waits for a request's first slot. Its footprint counts until the ticket is dropped.
    pub async fn start(&self, footprint: u64) -> Slot {
        self.scheduler.lock().requests.entry(self.id).and_modify(|each| each.footprint = footprint);
        self.slot(u64::MAX).await
    }

    /// Waits for a slot for a step of some estimated cost.
    pub async fn slot(&self, cost: u64) -> Slot {
        let (sender, receiver) = oneshot::channel();
        {
            let mut state = self.scheduler.lock();
            let order = (Reverse(cost), state.tick());
            state
                .requests
                .entry(self.id)
                .and_modify(|queue| _ = queue.waiters.insert(order, sender));
            self.scheduler.dispatch(&mut state);
        }
        receiver.await.expect("a ticket's waiters stay until they are served or it is dropped")
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = self.scheduler.lock();
        let Some(queue) = state.requests.remove(&self.id) else { return };
        let caller = queue.caller;
        let client = state.clients.entry(caller.client).or_default();
        client.requests -= 1;
        if client.requests == 0 {
            state.clients.remove(&caller.client);
        }
        if queue.has_started {
            state.tenants[caller.tenant.0].started[caller.priority as usize] -= 1;
            state.started_bytes[usize::from(caller.is_small)] -= queue.footprint;
            self.scheduler.dispatch(&mut state);
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some((scheduler, grant)) = self.0.take() {
            let mut state = scheduler.lock();
            state.note_released(grant);
            scheduler.dispatch(&mut state);
        }
    }
}

#[cfg(test)]
mod tests;
