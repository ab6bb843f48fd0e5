//! How fast an overloaded server refuses, and how much memory it holds meanwhile.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::{
    runtime,
    task::{JoinSet, spawn_blocking},
    time::{Instant, sleep_until},
};
use wavesmith_client::{Address, Client, Code, Error, Request, Retry};

use crate::{
    Bench, generate,
    server::{self, Server},
    statistics::{maximum, median, quantile},
    table::{NONE, Table, heading, ratio, size, time, verdict},
};

const KERNELS: usize = 8;
const CAPACITY_MODULES: usize = 200;
const CAPACITY_CALLERS: usize = 8;
const FACTOR: f64 = 10.0;
/// Even with `--quick`: a slow build needs this long to fill the queue.
const SECONDS: f64 = 10.0;
/// Two requests in this many are large.
const LARGE_EVERY: usize = 100;
const LARGE_BYTES: usize = 4 << 20;
const QUEUE_LENGTH: usize = 64;
const MEMORY_LIMIT: u64 = 1 << 30;
const TARGET_SECONDS: f64 = 0.05;

/// What became of one kind of request.
#[derive(Default)]
struct Outcomes {
    compiled: usize,
    /// For each refusal, the seconds since its request was due.
    refusals: Vec<f64>,
}

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "Ten times the capacity",
        &format!(
            "A server with `--queue-length {QUEUE_LENGTH}` and a `--memory-limit` of {}. Its \
             capacity is what {CAPACITY_CALLERS} callers get from it, in new modules of {KERNELS} \
             kernels. Then {FACTOR} times as many arrive for {SECONDS} s, on a fixed schedule and \
             with no retries; two in {LARGE_EVERY} are padded to {} and uploaded at once, without \
             the offer of its digest. A refusal's time runs from when its request was due, so for \
             a large one it includes the upload. One of the two goes over TCP, where the client \
             first compresses it, and the other over a Unix socket, where it does not. \
             Memory is the sum of each process's peak, in which shared pages count once for each.",
            size(MEMORY_LIMIT as f64),
            size(LARGE_BYTES as f64)
        ),
    );
    let flags =
        [format!("--queue-length={QUEUE_LENGTH}"), format!("--memory-limit={MEMORY_LIMIT}")];
    let folder = tempfile::tempdir()?;
    let socket = format!("unix:{}/socket", folder.path().display());
    let flags = [&flags[0], &flags[1], "--listen=127.0.0.1:0", "--listen", &socket];
    let (server, socket): (_, Address) = (Server::start(&flags).await?, socket.parse()?);
    let mut modules = (0..).map(|seed| generate::distinct("load.ll", KERNELS, seed));

    let sample: Vec<_> = modules.by_ref().take(bench.scaled(CAPACITY_MODULES)).collect();
    let compile = async |request: &Request| server::miss(&server.client, request).await;
    let (sample_seconds, _) = server::send_all(&sample, CAPACITY_CALLERS, compile).await?;
    let capacity = sample.len() as f64 / sample_seconds;

    let rate = FACTOR * capacity;
    let (mut small, mut large, mut plain) = (Vec::new(), Vec::new(), Vec::new());
    for (index, request) in (1..=(rate * SECONDS) as usize).zip(modules) {
        let due = Duration::from_secs_f64(index as f64 / rate);
        match index % (LARGE_EVERY / 2) {
            0 => {
                let mut request = generate::padded(&request, LARGE_BYTES);
                // Otherwise a full server would refuse its digest, and never see the bytes.
                request.options.no_cache = true;
                let kind = if index % LARGE_EVERY == 0 { &mut large } else { &mut plain };
                kind.push((due, request));
            }
            _ => small.push((due, request)),
        }
    }
    let (address, start) = (server.client.address(), Instant::now());
    let load = async {
        tokio::try_join!(
            offer(address, start, small),
            offer(address, start, large),
            offer(&socket, start, plain)
        )
    };
    let ((small, large, plain), peak) = server.family.peak_during(load).await?;
    let throughput =
        (small.compiled + large.compiled + plain.compiled) as f64 / start.elapsed().as_secs_f64();
    ensure!(!small.refusals.is_empty(), "the server refused nothing");

    let mut table = Table::new(["load", "modules a second", "ratio"]);
    for (name, value) in [("capacity", capacity), ("offered", rate), ("compiled", throughput)] {
        table.row([name.to_owned(), format!("{value:.1}"), ratio(value / capacity)]);
    }
    table.print();
    refusals([("small", small), ("large, compressed", large), ("large, as it is", plain)]).print();

    let mut table = Table::new(["memory", "peak", "limit", "target"]);
    let (limit, name) = (MEMORY_LIMIT as f64, "server and workers".to_owned());
    table.row([name, size(peak), size(limit), verdict("within the limit", peak <= limit)]);
    table.print();
    Ok(())
}

fn refusals(kinds: [(&str, Outcomes); 3]) -> Table<7> {
    let mut table =
        Table::new(["requests", "compiled", "refused", "median", "p99", "worst", "target"]);
    for (name, Outcomes { compiled, refusals }) in kinds {
        let times = || refusals.iter().copied();
        let [typical, p99, worst, target] = match refusals.len() {
            0 => [NONE; 4],
            _ => {
                let p99 = quantile(times(), 0.99);
                let target = format!("p99 ≤ {}", time(TARGET_SECONDS));
                let target = verdict(&target, p99 <= TARGET_SECONDS);
                [time(median(times())), time(p99), time(maximum(times())), target]
            }
        };
        let (compiled, refused) = (compiled.to_string(), refusals.len().to_string());
        table.row([name.to_owned(), compiled, refused, typical, p99, worst, target]);
    }
    table
}

/// Sends each request when it is due, whatever became of the earlier ones. It has a thread and a
/// connection of its own, so that compressing one kind's uploads does not delay the other kind.
async fn offer(
    address: &Address,
    start: Instant,
    schedule: Vec<(Duration, Request)>,
) -> Result<Outcomes> {
    let address = address.clone();
    let send = async move {
        let client = Client::connect(&address).await?.with_retry(Retry::NEVER);
        let mut calls = JoinSet::new();
        for (offset, request) in schedule {
            let (client, due) = (client.clone(), start + offset);
            sleep_until(due).await;
            calls.spawn(async move { (client.compile(&request).await, due.elapsed()) });
        }
        let mut outcomes = Outcomes::default();
        for (result, elapsed) in calls.join_all().await {
            match result {
                Ok(reply) if !reply.report.refused => outcomes.compiled += 1,
                Ok(reply) => bail!("a module was refused: {:?}", reply.report.diagnostics),
                Err(Error::Server {
                    code: Code::ResourceExhausted, retry_after: Some(_), ..
                }) => {
                    outcomes.refusals.push(elapsed.as_secs_f64());
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(outcomes)
    };
    spawn_blocking(|| runtime::Builder::new_current_thread().enable_all().build()?.block_on(send))
        .await?
}
