//! Spreads a batch over the replicas that may stand behind an address.
//!
//! A load balancer routes whole calls. So over TCP the jobs of each module name travel apart, on the
//! route of the first, and reach the replica that a single compile of that module would reach.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures::{FutureExt, Stream, StreamExt, stream};
use tokio::time::timeout;

use super::{Item, rounds::rounds};
use crate::{Client, Error, Request};

/// The modules under way at once are enough to keep a few replicas busy. Any more would only wait
/// in the servers' queues, while their timeouts run.
const MODULES_PER_WORKER: usize = 4;
const MIN_MODULES: usize = 8;
const MAX_MODULES: usize = 128;
const STATUS_TIMEOUT: Duration = Duration::from_secs(2);

/// Requests, each with its index in the batch.
pub(super) type Jobs = Vec<(usize, Request)>;

pub(super) fn spread(client: Client, jobs: Jobs) -> impl Stream<Item = Item> + Send {
    let start = async move {
        let groups = group(jobs, client.address().is_unix());
        let at_once = if groups.len() > MIN_MODULES { width(&client).await } else { MIN_MODULES };
        // Once one module has waited for the server in vain, those not yet begun do not.
        let outage = Arc::new(OnceLock::<Error>::new());
        let run = move |jobs: Jobs| {
            if let Some(error) = outage.get().cloned() {
                let fail = move |(index, _)| (index, Err(error.clone()));
                return stream::iter(jobs).map(fail).boxed();
            }
            let outage = Arc::clone(&outage);
            let note = move |(_, result): &Item| match result {
                Err(error) if error.is_outage() => drop(outage.set(error.clone())),
                _ => {}
            };
            rounds(client.routed(&jobs[0].1), jobs).inspect(note).boxed()
        };
        stream::iter(groups).map(run).flatten_unordered(at_once)
    };
    start.flatten_stream()
}

/// In the order of their first jobs. A Unix socket has one server behind it, and so one group.
fn group(jobs: Jobs, is_one_server: bool) -> Vec<Jobs> {
    let (mut groups, mut places) = (Vec::<Jobs>::new(), HashMap::new());
    for job in jobs {
        let key = if is_one_server { "" } else { job.1.module.name() };
        let place = *places.entry(key.to_owned()).or_insert_with(|| {
            groups.push(Jobs::new());
            groups.len() - 1
        });
        groups[place].push(job);
    }
    groups
}

async fn width(client: &Client) -> usize {
    let status = timeout(STATUS_TIMEOUT, client.status()).await.ok().and_then(Result::ok);
    let workers = status.map_or(0, |status| status.workers as usize);
    (MODULES_PER_WORKER * workers).clamp(MIN_MODULES, MAX_MODULES)
}
