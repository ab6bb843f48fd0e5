//! A cache hit, against the least that a gRPC call to the same server can cost.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use tonic::transport::{Channel, Endpoint};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::{
    Bench,
    c_library::Caller,
    server::{self, Server},
    statistics::medians,
    table::{Table, at_least, at_most, heading, ratio, size, time},
};

const TYPICAL: &str = "triton/matmul_fp16_128x128x64_w4s2.gfx942.ll";
const SINGLE_CALLS: usize = 2_000;
const CONCURRENT_CALLS: usize = 10_000;
const TURN_CALLS: usize = 100;
const CALLERS: usize = 32;

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "Cache hit",
        &format!(
            "A request that offers a digest and gets its code and report from the cache, for a \
             typical Triton kernel and the corpus's smallest module. The empty call is the health \
             service's `Check`. Each kind has one TCP connection on loopback, which {CALLERS} \
             callers share for the throughput. The client runs on one thread of the same machine. \
             The C library has a connection of its own, and its time includes freeing the result."
        ),
    );
    let server = Server::start(&[]).await?;
    let health = connect_health(&server).await?;
    let smallest = bench.corpus.all().iter().min_by_key(|input| input.module.data().len());

    let mut trips = Table::new(["round trip", "code", "empty call", "hit", "ratio", "target"]);
    let mut rates = Table::new(["calls per second", "empty call", "hit", "ratio", "target"]);
    let mut repeats = Table::new(["through the C library", "empty call", "hit", "ratio", "target"]);
    for input in [bench.corpus.get(TYPICAL)?, smallest.context("the corpus is empty")?] {
        let request = input.request();
        server::miss(&server.client, &request).await?;
        let hit = async || Ok(server::hit(&server.client, &request).await?.seconds);
        let empty = async || empty_call(health.clone()).await;
        let first = server::hit(&server.client, &request).await?;
        let code_bytes = first.checked(&input.gpu, input.kernels)?.output.len();

        let (mut trip_runs, mut rate_runs) = (Vec::new(), Vec::new());
        for _ in 0..bench.runs {
            for _ in 0..bench.scaled(SINGLE_CALLS) {
                trip_runs.push([empty().await?, hit().await?]);
            }
            let calls = bench.scaled(CONCURRENT_CALLS);
            rate_runs.push([throughput(calls, empty).await?, throughput(calls, hit).await?]);
        }

        let caller = Caller::new(&server.url(), &request)?;
        let mut repeat_runs = Vec::new();
        for _ in 0..bench.runs * bench.scaled(SINGLE_CALLS) / TURN_CALLS {
            // Each kind has a turn of many calls, because the C library runs on a thread apart.
            for repeat in caller.hits(TURN_CALLS)? {
                repeat_runs.push([empty().await?, repeat]);
            }
        }

        let name = format!("`{}`", input.path);
        let [empty, hit] = medians(&trip_runs);
        trips.row([
            name.clone(),
            size(code_bytes as f64),
            time(empty),
            time(hit),
            ratio(hit / empty),
            at_most(hit / empty, 3.0),
        ]);
        let [empty, hit] = medians(&repeat_runs);
        repeats.row([
            name.clone(),
            time(empty),
            time(hit),
            ratio(hit / empty),
            at_most(hit / empty, 1.5),
        ]);
        let [empty, hit] = medians(&rate_runs);
        rates.row([
            name,
            format!("{empty:.0}"),
            format!("{hit:.0}"),
            ratio(hit / empty),
            at_least(hit / empty, 0.5),
        ]);
    }
    trips.print();
    rates.print();
    repeats.print();
    Ok(())
}

/// The settings are those of `Client::connect`.
async fn connect_health(server: &Server) -> Result<HealthClient<Channel>> {
    let endpoint = Endpoint::from_shared(server.url())?
        .tcp_nodelay(true)
        .initial_stream_window_size(16 << 20)
        .initial_connection_window_size(64 << 20)
        .max_frame_size(1 << 20);
    Ok(HealthClient::new(endpoint.connect().await?))
}

async fn empty_call(mut health: HealthClient<Channel>) -> Result<f64> {
    let start = Instant::now();
    let reply = health.check(HealthCheckRequest::default()).await?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(reply.get_ref().status() == ServingStatus::Serving, "the server is not serving");
    Ok(seconds)
}

async fn throughput(calls: usize, call: impl AsyncFn() -> Result<f64>) -> Result<f64> {
    let start = Instant::now();
    let replies = stream::iter(0..calls).map(|_| call()).buffer_unordered(CALLERS);
    replies.try_for_each(async |_| Ok(())).await?;
    Ok(calls as f64 / start.elapsed().as_secs_f64())
}
