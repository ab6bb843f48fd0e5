//! How long a small kernel waits behind another client's large module.

use std::{cell::Cell, time::Duration};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use wavesmith_client::{Client, Request};

use crate::{
    Bench, generate,
    server::{self, Server, WORKERS},
    statistics::{maximum, median},
    table::{NONE, Table, at_most, heading, ratio, time},
};

const LARGE: &str = "hip/primitives.gfx942.bc";
const IDLE_REQUESTS: usize = 10;
/// Between small kernels, so that they arrive at any point of a unit and are little load.
const PAUSE: Duration = Duration::from_millis(50);

pub async fn run(bench: &Bench) -> Result<()> {
    let server = Server::start(&[]).await?;
    let other = Client::connect(server.client.address()).await?;
    let large = bench.corpus.get(LARGE)?.uncached_request();

    let cpu_before = server.family.cpu()?;
    let units = server::miss(&other, &large).await?.stats.units_total;
    let unit = (server.family.cpu()? - cpu_before) / f64::from(units);
    heading(
        "A small kernel on a busy server",
        &format!(
            "New tiny kernels, one at a time, while another connection has `{LARGE}` compiled \
             without caches, once for each worker. The wait is the time above the idle median. It \
             should not exceed one running unit. The module's units ({units}) take {} of CPU time \
             on average; the longest, which bounds the worst wait, cannot be seen from outside.",
            time(unit)
        ),
    );

    let mut small = SmallKernels { client: &server.client, sent: 0 };
    let (mut idle, mut busy) = (Vec::new(), Vec::new());
    for _ in 0..bench.runs {
        for _ in 0..IDLE_REQUESTS {
            tokio::time::sleep(PAUSE).await;
            idle.push(small.send().await?);
        }
        busy.extend(small.send_during(&other, &large).await?);
    }

    let mut table = Table::new(["server", "requests", "latency", "wait", "mean units", "target"]);
    let base = median(idle.iter().copied());
    table.row(["idle, median".to_owned(), idle.len().to_string(), time(base), NONE, NONE, NONE]);
    let (typical, worst) = (median(busy.iter().copied()), maximum(busy.iter().copied()));
    for (name, latency, target) in [
        ("busy, median", typical, at_most((typical - base) / unit, 1.0)),
        ("busy, worst", worst, NONE),
    ] {
        let (count, wait) = (busy.len().to_string(), latency - base);
        table.row([name.to_owned(), count, time(latency), time(wait), ratio(wait / unit), target]);
    }
    table.print();
    Ok(())
}

struct SmallKernels<'a> {
    client: &'a Client,
    sent: usize,
}

impl SmallKernels<'_> {
    async fn send(&mut self) -> Result<f64> {
        self.sent += 1;
        Ok(server::miss(self.client, &generate::small(self.sent)).await?.seconds)
    }

    /// Sends kernels for as long as every copy of `large` is running. With a copy for each worker,
    /// none is left idle however the module is split.
    async fn send_during(&mut self, other: &Client, large: &Request) -> Result<Vec<f64>> {
        let is_busy = Cell::new(true);
        let load = try_join_all((0..WORKERS).map(async |_| {
            server::miss(other, large).await?;
            is_busy.set(false);
            Ok(())
        }));
        let probe = async {
            let mut latencies = Vec::new();
            tokio::time::sleep(PAUSE).await;
            while is_busy.get() {
                latencies.push(self.send().await?);
                tokio::time::sleep(PAUSE).await;
            }
            ensure!(!latencies.is_empty(), "the large module was done before any kernel was sent");
            Ok(latencies)
        };
        Ok(tokio::try_join!(load, probe)?.1)
    }
}
