//! What it costs to explain misses: a server with its history against one without.

use std::{ops::Range, time::Duration};

use anyhow::{Context, Result, ensure};
use wavesmith_client::Request;

use crate::{
    Bench, generate,
    server::{self, Server, Timed},
    statistics::{median, median_interval},
    table::{Table, heading, time, verdict},
};

const MOST_COST: f64 = 1.02;
/// For each pair of servers.
const EDITS: usize = 16;
const WHOLE_EDITS: usize = 4;
const SMALL_KERNELS: usize = 60;
const HITS: usize = 2000;
/// The history reaches the disk after a second.
const SAVE_TIME: Duration = Duration::from_millis(1200);

/// Without the history, and with it.
type Pair = [f64; 2];
/// Whether a request was served as its case claims.
type Check = fn(&Timed) -> bool;

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "The cost of explaining misses",
        "Two servers take each request in turn, and swap places for the next. One has \
         `--history 0`. The other keeps its history, and is asked why. The ratio is the median \
         over those pairs, with its 95% interval. Each edit changes one kernel, and the small \
         kernels share one name. The CPU time is that of each server and its workers for all of \
         this, until the history is on disk.",
    );
    let primitives = versions(bench, "hip/primitives.gfx942.bc", 0..1 + bench.scaled(EDITS))?;
    let mut whole = versions(bench, "hip/raytrace.gfx942.bc", 0..bench.scaled(WHOLE_EDITS))?;
    whole.iter_mut().for_each(|request| request.options.whole_module = true);
    let mut small = Vec::from_iter((0..bench.scaled(SMALL_KERNELS)).map(generate::small));
    small.iter_mut().for_each(|it| it.module = it.module.clone().with_name("small.ll"));
    let hits = Vec::from_iter(small.iter().cycle().take(bench.scaled(HITS)).cloned());

    let is_cold: Check = |timed| timed.stats.units_compiled == timed.stats.units_total;
    let cases: [(&str, &[Request], Check); 5] = [
        ("`hip/primitives`, cold", &primitives[..1], is_cold),
        ("`hip/primitives`, an edit", &primitives[1..], |timed| timed.stats.units_compiled == 1),
        ("`hip/raytrace`, as a whole module", &whole, is_cold),
        ("a small kernel, cold", &small, is_cold),
        ("a hit", &hits, |timed| timed.stats.cached),
    ];
    let (mut rows, mut cpu) = (cases.map(|(label, ..)| (label, Vec::new())), Vec::new());
    // An even number, so that each server goes first as often.
    for _ in 0..2 * bench.runs {
        let servers = [Server::start(&["--history=0"]).await?, Server::start(&[]).await?];
        let used = || anyhow::Ok([servers[0].family.cpu()?, servers[1].family.cpu()?]);
        let before = used()?;
        for ((_, requests, check), (_, pairs)) in cases.iter().zip(&mut rows) {
            for request in *requests {
                pairs.push(measure(&servers, request, pairs.len(), *check).await?);
            }
        }
        tokio::time::sleep(SAVE_TIME).await;
        let after = used()?;
        cpu.push([0, 1].map(|side| after[side] - before[side]));
    }

    let mut table =
        Table::new(["request", "pairs", "without", "with", "ratio", "interval", "target"]);
    for (label, pairs) in rows.into_iter().chain([("CPU time", cpu)]) {
        let ratios = || pairs.iter().map(|[without, with]| with / without);
        let (ratio, [low, high]) = (median(ratios()), median_interval(ratios()));
        let typical = |side: usize| time(median(pairs.iter().map(|pair| pair[side])));
        table.row([
            label.to_owned(),
            pairs.len().to_string(),
            typical(0),
            typical(1),
            format!("{ratio:.3}"),
            format!("{low:.3} to {high:.3}"),
            verdict(&format!("≤ {MOST_COST}"), ratio <= MOST_COST),
        ]);
    }
    table.print();
    Ok(())
}

/// The module with a sleep of each length at the start of its first kernel.
fn versions(bench: &Bench, path: &str, lengths: Range<usize>) -> Result<Vec<Request>> {
    let input = bench.corpus.get(path)?;
    let text = bench.peers.text(input)?;
    let kernel = text.find(" amdgpu_kernel ").context("the module has no kernel")?;
    let body = kernel + text[kernel..].find("{\n").context("its kernel has no body")? + 2;
    let version = |length| {
        let sleep = format!("  call void @llvm.amdgcn.s.sleep(i32 {length})\n");
        let edited = [&text[..body], &sleep, &text[body..]].concat();
        Ok(bench.peers.assemble(input, &edited)?.request())
    };
    lengths.map(version).collect()
}

async fn measure(
    servers: &[Server; 2],
    request: &Request,
    turn: usize,
    check: Check,
) -> Result<Pair> {
    let (mut pair, mut request) = (Pair::default(), request.clone());
    for side in [turn % 2, 1 - turn % 2] {
        request.options.why = side == 1;
        let timed = server::compile(&servers[side].client, &request).await?;
        ensure!(check(&timed), "{} gave {:?}", request.module.name(), timed.stats);
        pair[side] = timed.seconds;
    }
    Ok(pair)
}
