//! One new kernel on a warm server, against the tools that a JIT runtime would otherwise start.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::{
    Bench,
    corpus::Input,
    engine::Engine,
    server::{self, Server},
    statistics::{geometric_mean, medians},
    table::{NONE, Table, at_least, heading, ratio},
};

/// For the profile-guided LLVM.
const TARGET: f64 = 2.2;

struct SpeedUp<'a> {
    engine: Engine,
    producer: &'a str,
    library: f64,
    command: f64,
}

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "One new kernel",
        "Single-kernel modules with the caches off, through the client library and through the \
         `wavesmith` command. The peer is `opt-22` where the module is not yet optimised, `llc-22` \
         and `ld.lld-22`, with files on tmpfs, for LLVM 23 as well. Speed-ups are summed up by \
         their geometric mean.",
    );
    let servers = Server::start_each(&bench.engines).await?;
    let mut speed_ups = Vec::new();
    for input in bench.corpus.select(|input| input.kernels == 1)? {
        let mut samples = vec![Vec::new(); servers.len()];
        for _ in 0..bench.runs {
            let peer = bench.peers.tools(input)?.wall;
            for (server, runs) in servers.iter().zip(&mut samples) {
                let (library, command) = measure(bench, server, input).await?;
                runs.push([peer, library, command]);
            }
        }
        speed_ups.extend(bench.engines.iter().zip(&samples).map(|(&engine, runs)| {
            let [peer, library, command] = medians(runs);
            SpeedUp {
                engine,
                producer: &input.producer,
                library: peer / library,
                command: peer / command,
            }
        }));
    }
    summary(&bench.engines, &speed_ups).print();
    Ok(())
}

/// The seconds through the library, and through the command.
async fn measure(bench: &Bench, server: &Server, input: &Input) -> Result<(f64, f64)> {
    let library = server::miss(&server.client, &input.uncached_request()).await?;
    let library = library.checked(&input.gpu, input.kernels)?;

    // The server's counter vouches for the command, which is spared the writing of a report.
    let before = server.units_compiled().await?;
    let command = bench.peers.wavesmith(input, &server.url())?;
    let compiled = server.units_compiled().await? - before;
    ensure!(
        compiled == u64::from(library.stats.units_compiled),
        "the command compiled {compiled} units of {}",
        input.path
    );
    Ok((library.seconds, command.wall))
}

fn summary(engines: &[Engine], speed_ups: &[SpeedUp]) -> Table<7> {
    let mut table =
        Table::new(["engine", "producer", "modules", "library", "target", "command", "target"]);
    let producers: BTreeSet<_> = speed_ups.iter().map(|each| each.producer).collect();
    for &engine in engines {
        for producer in producers.iter().copied().map(Some).chain([None]) {
            let group = speed_ups.iter().filter(|each| {
                each.engine == engine && producer.is_none_or(|name| name == each.producer)
            });
            let library = geometric_mean(group.clone().map(|each| each.library));
            let command = geometric_mean(group.clone().map(|each| each.command));
            let has_target = engine == Engine::Guided && producer.is_none();
            let target = |mean| if has_target { at_least(mean, TARGET) } else { NONE };
            table.row([
                engine.to_string(),
                producer.unwrap_or("**all**").to_owned(),
                group.count().to_string(),
                ratio(library),
                target(library),
                ratio(command),
                target(command),
            ]);
        }
    }
    table
}
