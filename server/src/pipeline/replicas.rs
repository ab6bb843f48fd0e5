//! Shares a batch's units with the other replicas that want them at the same time.

use std::{sync::Arc, time::Duration};

use futures::future::try_join;
use tokio::time::timeout;
use wavesmith_driver::{plan::Plan, study::Fate};

use super::{Run, batch, store};
use crate::{
    cache::SharedStore,
    workers::{Failure, Slot},
};

/// The longest wait for another replica, if the limit of a step is no shorter.
const MAX_WAIT: Duration = Duration::from_secs(60);

/// The fate of each of `units`, in order. Those that another replica has begun are awaited, with no
/// slot. One that does not arrive is [`Fate::Together`], so that it is compiled here after all.
pub async fn compile_or_await(
    run: &Arc<Run>,
    plan: &Arc<Plan>,
    shared: &Arc<SharedStore>,
    units: &[usize],
    slot: Slot,
) -> Result<Vec<Fate>, Failure> {
    let keys = |units: &[usize]| Vec::from_iter(units.iter().map(|&at| store::key(run, plan, at)));
    let (leases, is_ours) = shared.claim(&keys(units)).await;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for (&unit, &is_ours) in units.iter().zip(&is_ours) {
        if is_ours { &mut ours } else { &mut theirs }.push(unit);
    }

    let compile = async move {
        let _slot = slot;
        if ours.is_empty() {
            return Ok(Vec::new());
        }
        let fates = batch::compile_and_keep(run, plan, ours.into()).await?;
        leases.finish(fates.iter().map(|fate| matches!(fate, Fate::Compiled(_))).collect());
        Ok::<_, Failure>(fates)
    };
    let wait = async {
        if theirs.is_empty() {
            return Ok(Vec::new());
        }
        _ = timeout(run.step_time.min(MAX_WAIT), shared.wait_for_holders(keys(&theirs))).await;
        let found = store::load(run, plan, &theirs).await?;
        Ok(found.into_iter().map(|unit| unit.map_or(Fate::Together, Fate::Compiled)).collect())
    };
    let (compiled, awaited) = try_join(compile, wait).await?;
    let (mut compiled, mut awaited) = (compiled.into_iter(), awaited.into_iter());
    let next = |is_ours| if is_ours { compiled.next() } else { awaited.next() };
    Ok(is_ours.into_iter().filter_map(next).collect())
}
