//! A build that starts all its commands at once, on a server with little memory.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::task::spawn_blocking;

use crate::{
    Bench, command,
    control_group::ControlGroup,
    corpus::{Input, shared},
    server::Server,
    table::{NONE, Table, at_least, heading, ratio, size, time, verdict},
};

const COMMANDS: usize = 500;
const NARROW: usize = 4;
const MEMORY_LIMIT: u64 = 1 << 30;
/// Larger modules of the corpus would take most of the section's time.
const MAX_MODULE_BYTES: usize = 400 << 10;
const TARGET: f64 = 0.9;

pub async fn run(bench: &Bench) -> Result<()> {
    let count = bench.scaled(COMMANDS);
    let inputs = bench.corpus.select(|input| input.module.data().len() <= MAX_MODULE_BYTES)?;
    heading(
        "A wide build",
        &format!(
            "{count} runs of `wavesmith compile`, on {} modules of the corpus in turn. Each copy \
             has metadata of its own, so no two share a unit. The server is new, and is in a \
             control group with {} of memory. Its memory is the sum of each process's peak.",
            inputs.len(),
            size(MEMORY_LIMIT as f64)
        ),
    );
    let folder = tempfile::tempdir()?;
    let copy = |(number, input)| Ok((input, distinct_copy(input, number, folder.path())?));
    let jobs: Vec<_> =
        inputs.iter().copied().cycle().take(count).enumerate().map(copy).collect::<Result<_>>()?;

    let group = ControlGroup::with_memory(MEMORY_LIMIT)?;
    let mut table =
        Table::new(["at once", "time", "memory", "workers lost", "throughput", "target"]);
    let mut narrow = None;
    for at_once in [NARROW, count] {
        let server = Server::start_in(&group).await?;
        let compile = |(input, file): &(&Input, PathBuf)| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_wavesmith"));
            command.arg("compile").arg(file).arg("-o").arg(file.with_extension("hsaco"));
            command.args(["--gpu", &input.gpu, "--server", &server.url()]);
            command.args(input.is_optimised.then_some("--no-opt"));
            async { spawn_blocking(move || command::run(&mut command).map(drop)).await? }
        };
        let build = stream::iter(&jobs).map(compile).buffer_unordered(at_once).try_collect::<()>();
        let start = Instant::now();
        let ((), peak) = server.family.peak_during(build).await?;
        let seconds = start.elapsed().as_secs_f64();
        let status = server.client.status().await?;
        ensure!(status.cache_hits == 0, "{} replies came from the cache", status.cache_hits);
        let throughput = narrow.replace(seconds).map(|narrow| narrow / seconds);
        table.row([
            at_once.to_string(),
            time(seconds),
            size(peak),
            verdict(&format!("{}; none", status.worker_failures), status.worker_failures == 0),
            throughput.map_or(NONE, ratio),
            throughput.map_or(NONE, |throughput| at_least(throughput, TARGET)),
        ]);
    }
    table.print();
    Ok(())
}

fn distinct_copy(input: &Input, number: usize, folder: &Path) -> Result<PathBuf> {
    let (original, file) =
        (shared("corpus").join(&input.path), folder.join(format!("{number}.ll")));
    let is_bitcode = input.path.ends_with(".bc");
    let text = match is_bitcode {
        true => command::run(Command::new("llvm-dis-22").arg(original).args(["-o", "-"]))?,
        false => fs::read_to_string(original)?,
    };
    fs::write(&file, format!("{text}\n!copy = !{{!9999999}}\n!9999999 = !{{i32 {number}}}\n"))?;
    if !is_bitcode {
        return Ok(file);
    }
    command::run(Command::new("llvm-as-22").arg(&file))?;
    Ok(file.with_extension("bc"))
}
