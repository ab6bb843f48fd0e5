//! The idle server's memory, and whether it stays level once the caches are full.

use anyhow::{Result, ensure};
use fastrand::Rng;
use futures::{TryStreamExt, stream};
use wavesmith_client::{Client, Request};

use crate::{
    Bench,
    corpus::Input,
    generate,
    server::{self, Server},
    table::{NONE, Table, at_most, heading, ratio, size, verdict},
};

const ROUNDS: usize = 10;
const REQUESTS_PER_ROUND: usize = 500;
const CALLERS: usize = 4;
const GPUS: [&str; 5] = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"];
/// Larger modules of the corpus would take most of the section's time.
const MAX_MODULE_BYTES: usize = 64 << 10;

const MEMORY_CACHE_BYTES: u64 = 1_000_000;
const DISK_CACHE_BYTES: u64 = 2_000_000;
/// A cache that evicts stays somewhat under its limit.
const FULL_SHARE: f64 = 0.75;
const IDLE_TARGET_BYTES: f64 = 50e6;
/// What counts as level.
const GROWTH_TARGET: f64 = 1.1;

#[derive(Clone)]
enum Call {
    Compile(Request),
    Refuse(Request),
    Analyze(Request),
}

#[derive(Clone, Copy)]
struct Resident {
    requests: usize,
    server: f64,
    workers: f64,
}

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "Memory",
        &format!(
            "Resident memory under {CALLERS} callers: 48% new small kernels for {} GPUs, 30% \
             repeats, 10% refusals, 10% analyses and 2% modules of the corpus. The caches hold {} \
             in memory and {} on disk. Pages that workers share count once for each.",
            GPUS.len(),
            size(MEMORY_CACHE_BYTES as f64),
            size(DISK_CACHE_BYTES as f64)
        ),
    );
    let idle = Server::start(&[]).await?.family.server_resident()?;

    let (memory, disk) = (MEMORY_CACHE_BYTES.to_string(), DISK_CACHE_BYTES.to_string());
    let server = Server::start(&["--memory-cache", &memory, "--disk-cache", &disk]).await?;
    let per_round = bench.scaled(REQUESTS_PER_ROUND);
    let mut rounds =
        Table::new(["requests", "hits", "memory cache", "disk cache", "server", "workers"]);
    let mut since_full = Vec::new();
    for (round, calls) in mix(bench, ROUNDS * per_round).chunks(per_round).enumerate() {
        let calls = stream::iter(calls.iter().map(Ok));
        calls.try_for_each_concurrent(CALLERS, |call| send(&server.client, call)).await?;

        let status = server.client.status().await?;
        let resident = Resident {
            requests: (round + 1) * per_round,
            server: server.family.server_resident()?,
            workers: server.family.workers_resident()?,
        };
        let is_full = |bytes: u64, limit: u64| bytes as f64 >= FULL_SHARE * limit as f64;
        let are_full = is_full(status.memory_cache_bytes, MEMORY_CACHE_BYTES)
            && is_full(status.disk_cache_bytes, DISK_CACHE_BYTES);
        if are_full || !since_full.is_empty() {
            since_full.push(resident);
        }
        rounds.row([
            resident.requests.to_string(),
            status.cache_hits.to_string(),
            size(status.memory_cache_bytes as f64),
            size(status.disk_cache_bytes as f64),
            size(resident.server),
            size(resident.workers),
        ]);
    }
    summary(idle, &since_full).print();
    rounds.print();
    ensure!(bench.quick || since_full.len() > ROUNDS / 2, "the caches did not fill early enough");
    Ok(())
}

/// The same calls in every run.
fn mix(bench: &Bench, count: usize) -> Vec<Call> {
    let is_small =
        |input: &&Input| input.module.data().len() <= MAX_MODULE_BYTES && input.kernels <= 3;
    let modules: Vec<_> = bench.corpus.all().iter().filter(is_small).collect();
    let mut rng = Rng::with_seed(1);
    let mut calls = vec![Call::Compile(generate::small(0))];
    for seed in 1..count {
        let target = GPUS[rng.usize(..GPUS.len())].to_owned();
        let retarget = |mut request: Request| {
            request.target = target;
            request
        };
        calls.push(match rng.u8(..100) {
            ..48 => Call::Compile(retarget(generate::small(seed))),
            // Far enough back that some come from memory, some from disk and some from neither.
            48..78 => calls[rng.usize(seed.saturating_sub(REQUESTS_PER_ROUND)..seed)].clone(),
            78..88 => Call::Refuse(retarget(generate::faulty(seed))),
            88..98 => Call::Analyze(retarget(generate::small(seed))),
            98.. => Call::Compile(modules[rng.usize(..modules.len())].request()),
        });
    }
    calls
}

async fn send(client: &Client, call: &Call) -> Result<()> {
    match call {
        Call::Compile(request) => drop(server::compile(client, request).await?),
        Call::Refuse(request) => {
            let report = client.compile(request).await?.report;
            ensure!(report.refused && !report.retryable, "a fault was not refused: {report:?}");
        }
        Call::Analyze(request) => {
            let report = client.analyze(request).await?;
            ensure!(!report.refused, "an analysis was refused: {:?}", report.diagnostics);
        }
    }
    Ok(())
}

fn summary(idle: f64, since_full: &[Resident]) -> Table<4> {
    let mut table = Table::new(["resident memory", "size", "ratio", "target"]);
    let target = format!("< {}", size(IDLE_TARGET_BYTES));
    table.row([
        "idle server after one kernel, workers aside".to_owned(),
        size(idle),
        NONE,
        verdict(&target, idle < IDLE_TARGET_BYTES),
    ]);
    if let [full, .., end] = since_full {
        for (who, from, to) in
            [("server", full.server, end.server), ("workers", full.workers, end.workers)]
        {
            table.row([
                format!("{who}, from full caches at {} requests to the end", full.requests),
                format!("{} to {}", size(from), size(to)),
                ratio(to / from),
                at_most(to / from, GROWTH_TARGET),
            ]);
        }
    }
    table
}
