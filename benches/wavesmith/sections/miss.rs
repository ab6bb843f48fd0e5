//! A cache miss on a warm server, against the tools that a JIT runtime would otherwise start.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::{
    Bench,
    corpus::Input,
    server::{self, Server},
    statistics::{geometric_mean, medians},
    table::{NONE, Table, at_least, heading, ratio, time},
};

const TARGET: f64 = 1.8;

struct SpeedUp<'a> {
    producer: &'a str,
    library: f64,
    command: f64,
}

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "Cache miss",
        "Single-kernel modules with the caches off, through the client library and through the \
         `wavesmith` command. The peer is `opt-22` where the module is not yet optimised, `llc-22` \
         and `ld.lld-22`, with files on tmpfs. Speed-ups are summed up by their geometric mean.",
    );
    let server = Server::start(&[]).await?;
    let mut modules = Table::new(["module", "peer", "library", "speed-up", "command", "speed-up"]);
    let mut speed_ups = Vec::new();
    for input in bench.corpus.select(|input| input.kernels == 1)? {
        let mut runs = Vec::new();
        for _ in 0..bench.runs {
            runs.push(measure(bench, &server, input).await?);
        }
        let [peer, library, command] = medians(&runs);
        let speed_up =
            SpeedUp { producer: &input.producer, library: peer / library, command: peer / command };
        modules.row([
            format!("`{}`", input.path),
            time(peer),
            time(library),
            ratio(speed_up.library),
            time(command),
            ratio(speed_up.command),
        ]);
        speed_ups.push(speed_up);
    }
    summary(&speed_ups).print();
    modules.print();
    Ok(())
}

async fn measure(bench: &Bench, server: &Server, input: &Input) -> Result<[f64; 3]> {
    let peer = bench.peers.tools(input)?;
    let library = server::miss(&server.client, &input.uncached_request()).await?;
    let library = library.checked(&input.gpu, input.kernels)?;

    // The server's counter vouches for the command, which is spared the writing of a report.
    let before = server.client.status().await?.units_compiled;
    let command = bench.peers.wavesmith(input, &server.url())?;
    let compiled = server.client.status().await?.units_compiled - before;
    ensure!(
        compiled == u64::from(library.stats.units_compiled),
        "the command compiled {compiled} units of {}",
        input.path
    );
    Ok([peer.wall, library.seconds, command.wall])
}

fn summary(speed_ups: &[SpeedUp]) -> Table<6> {
    let mut table = Table::new(["producer", "modules", "library", "target", "command", "target"]);
    let producers: BTreeSet<_> = speed_ups.iter().map(|each| each.producer).collect();
    for producer in producers.into_iter().map(Some).chain([None]) {
        let group =
            speed_ups.iter().filter(|each| producer.is_none_or(|name| name == each.producer));
        let library = geometric_mean(group.clone().map(|each| each.library));
        let command = geometric_mean(group.clone().map(|each| each.command));
        let target = |mean| if producer.is_none() { at_least(mean, TARGET) } else { NONE };
        table.row([
            producer.unwrap_or("**all**").to_owned(),
            group.count().to_string(),
            ratio(library),
            target(library),
            ratio(command),
            target(command),
        ]);
    }
    table
}
