//! Gets each unit of a plan: from the cache, from a batch that another request or replica has under
//! way, or from a batch of its own.

use std::sync::Arc;

use futures::{FutureExt, TryStreamExt, future::try_join_all, stream::FuturesUnordered};
use tokio::sync::oneshot;
use wavesmith_driver::{
    plan::Plan,
    study::{CompiledUnit, Fate},
};
use wavesmith_ir::Code;

use super::{Run, batch, details, replicas, store};
use crate::{
    metrics::METRICS,
    request::CacheUse,
    workers::{Failure, Slot},
};

/// Only a first try leaves units to other replicas, so that none is waited for twice.
#[derive(Clone, Copy, PartialEq)]
enum Try {
    First,
    Again,
}

/// Fills the gaps in `units`, which is in the plan's order. `slot` goes to the longest batch. A unit
/// that is refused lets the others finish, so that all errors are listed; one that runs into a limit, a
/// crash or a fault of ours stops them.
pub async fn find_or_compile(
    run: &Arc<Run>,
    mut slot: Option<Slot>,
    plan: &Arc<Plan>,
    mut units: Vec<Option<CompiledUnit>>,
) -> Result<Vec<CompiledUnit>, Failure> {
    let gaps =
        |units: &[Option<_>]| Vec::from_iter((0..units.len()).filter(|&at| units[at].is_none()));
    if run.cache_use == CacheUse::Full {
        let wanted = gaps(&units);
        let found = store::load(run, plan, &wanted).await?;
        wanted.into_iter().zip(found).for_each(|(index, unit)| units[index] = unit);
    }
    let missing = gaps(&units);
    METRICS.misses.get_or_create(&[("kind", "unit")]).inc_by(missing.len() as u64);
    let mut done = units.len() - missing.len();
    run.progress.set_units(done, units.len());

    let workers = run.services.config.workers().min(run.tenant().workers);
    let batches = details::batches(run, plan, &missing, workers).await?.into_iter();
    let mut running: FuturesUnordered<_> =
        batches.map(|batch| fly(run, plan, batch, slot.take(), Try::First)).collect();
    drop(slot);
    while let Some(landed) = running.try_next().await? {
        let (mut again, mut together) = (Vec::new(), Vec::new());
        for (index, fate) in landed {
            match fate {
                Fate::Alone => again.push(vec![index]),
                Fate::Together => together.push(index),
                Fate::Compiled(unit) => (units[index], done) = (Some(unit), done + 1),
            }
        }
        again.extend(plan.batches(&together, 1));
        running.extend(again.into_iter().map(|batch| fly(run, plan, batch, None, Try::Again)));
        run.progress.set_units(done, units.len());
    }
    Ok(units.into_iter().flatten().collect())
}

/// Compiles those of `units` that no other request has compiled or begun by the time there is a slot.
/// The slot comes first, so that nobody ever joins work that is still waiting in another's queue.
async fn fly(
    run: &Arc<Run>,
    plan: &Arc<Plan>,
    units: Vec<usize>,
    slot: Option<Slot>,
    attempt: Try,
) -> Result<Vec<(usize, Fate)>, Failure> {
    let slot = match slot {
        Some(slot) => slot,
        None => run.ticket.slot(plan.cost(&units)).await,
    };
    let (roster, members) = oneshot::channel::<Vec<usize>>();
    let work = {
        let (run, plan) = (Arc::clone(run), Arc::clone(plan));
        async move {
            let members = members.await.unwrap_or_default();
            let may_share = attempt == Try::First && run.cache_use == CacheUse::Full;
            let fates = match run.services.cache.store_with_leases().filter(|_| may_share) {
                Some(shared) => {
                    replicas::compile_or_await(&run, &plan, shared, &members, slot).boxed().await
                }
                None => {
                    let _slot = slot;
                    batch::compile_and_keep(&run, &plan, members.into()).await
                }
            };
            fates.map(Arc::new)
        }
    };
    let work = work.boxed().shared();
    let fate_at =
        |place: usize| work.clone().map(move |fates| fates.map(|fates| fates[place].clone()));

    let (mut landed, mut own, mut waits) = (Vec::new(), Vec::new(), Vec::new());
    let mut recent = store::Recent::default();
    for unit in units {
        let key = store::key(run, plan, unit);
        let (fate, is_own_work) = if run.cache_use != CacheUse::Full {
            (fate_at(own.len()).boxed(), true)
        } else if let Some(found) = recent.get(run, &key) {
            landed.push((unit, Fate::Compiled(found)));
            continue;
        } else {
            let flight =
                run.services.unit_flights.join(key, || (run.step_time, fate_at(own.len())));
            let (is_leader, was_hasty) = (flight.is_leader(), *flight.context() < run.step_time);
            let follow = move |result| match result {
                Ok(Fate::Compiled(unit)) => {
                    Ok(Fate::Compiled(CompiledUnit { is_new: is_leader && unit.is_new, ..unit }))
                }
                // A follower does not pay for its leader's impatience or bad luck.
                Err(Failure::Refused(error))
                    if (!is_leader && error.code == Code::WorkerKilled)
                        || (was_hasty && error.code == Code::TimeLimit) =>
                {
                    Ok(Fate::Together)
                }
                result => result,
            };
            (flight.map(follow).boxed(), is_leader)
        };
        own.extend(is_own_work.then_some(unit));
        waits.push(fate.map(move |fate| fate.map(|fate| (unit, fate))));
    }
    _ = roster.send(own);
    // If no unit is this request's own, this frees the slot.
    drop(work);
    landed.extend(try_join_all(waits).await?);
    Ok(landed)
}
