//! Edits to a module of many kernels, against clang, which compiles all of it every time.

use anyhow::{Result, ensure};

use crate::{
    Bench,
    corpus::Input,
    peers::Cost,
    server::{self, Server, Timed},
    statistics::median,
    table::{NONE, Table, at_least, at_most, heading, ratio, time, verdict},
};

/// A request that follows the cold one.
struct Edit {
    /// A module that is compiled first, and not timed.
    after: Option<&'static str>,
    name: &'static str,
    strip_debug: bool,
    units: u32,
    speed_up: f64,
}

const COLD: &str = "primitives";
const EDITS: [Edit; 3] = [
    Edit {
        after: None,
        name: "primitives_edit_kernel",
        strip_debug: false,
        units: 1,
        speed_up: 20.0,
    },
    Edit {
        after: None,
        name: "primitives_edit_callee",
        strip_debug: false,
        units: 24,
        speed_up: 4.0,
    },
    Edit {
        after: Some("primitives_g"),
        name: "primitives_g_edit_comment",
        strip_debug: true,
        units: 0,
        speed_up: 15.0,
    },
];

struct Run {
    cold: Pair,
    cold_cpu: f64,
    lld: Cost,
    edits: Vec<Pair>,
}

struct Pair {
    peer: Cost,
    ours: Timed,
}

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "Edits",
        "Each run starts a server with an empty cache, which compiles one unrelated tiny kernel \
         and then these modules of `hip/` in order. The peer is `clang-22 -O3 -target \
         amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib` on the same file, and keeps its debug \
         information. lld is `ld.lld-22 -shared --lto-O3 --lto-CGO3 --lto-partitions=2 \
         -plugin-opt=mcpu=gfx942`. CPU time is that of the server and its workers.",
    );
    let mut runs = Vec::new();
    for _ in 0..bench.runs {
        runs.push(measure(bench).await?);
    }
    speed(&runs)?.print();
    cpu(&runs).print();
    Ok(())
}

async fn measure(bench: &Bench) -> Result<Run> {
    let server = Server::start(&[]).await?;
    let cold = input(bench, COLD)?;
    let (peer, lld) = (bench.peers.clang(cold)?, bench.peers.lld_lto(cold)?);
    let cpu_before = server.family.cpu()?;
    let ours = server::miss(&server.client, &cold.request()).await?;
    let cold_cpu = server.family.cpu()? - cpu_before;
    let cold = Pair { peer, ours: ours.checked(&cold.gpu, cold.kernels)? };

    let mut edits = Vec::new();
    for edit in &EDITS {
        let compile = async |input: &Input| {
            let mut request = input.request();
            request.options.strip_debug = edit.strip_debug;
            server::compile(&server.client, &request).await?.checked(&input.gpu, input.kernels)
        };
        if let Some(name) = edit.after {
            compile(input(bench, name)?).await?;
        }
        let edited = input(bench, edit.name)?;
        edits.push(Pair { peer: bench.peers.clang(edited)?, ours: compile(edited).await? });
    }
    Ok(Run { cold, cold_cpu, lld, edits })
}

fn input<'a>(bench: &'a Bench, name: &str) -> Result<&'a Input> {
    bench.corpus.get(&format!("hip/{name}.gfx942.bc"))
}

fn speed(runs: &[Run]) -> Result<Table<7>> {
    let mut table = Table::new([
        "request",
        "units compiled",
        "target",
        "peer",
        "Wavesmith",
        "speed-up",
        "target",
    ]);
    let cold: Vec<_> = runs.iter().map(|run| &run.cold).collect();
    table.row(row(format!("`{COLD}`, cold"), &cold, None, 1.3)?);

    let lld = median(runs.iter().map(|run| run.lld.wall));
    let ours = median(cold.iter().map(|pair| pair.ours.seconds));
    let name = "the same, with lld as the peer".to_owned();
    let speed_up = lld / ours;
    table.row([name, NONE, NONE, time(lld), time(ours), ratio(speed_up), at_least(speed_up, 1.0)]);

    for (index, edit) in EDITS.iter().enumerate() {
        let after = edit.after.map(|name| format!("`{name}`, ")).unwrap_or_default();
        let flags = if edit.strip_debug { ", with `--strip-debug`" } else { "" };
        let name = format!("{after}then `{}`{flags}", edit.name);
        let pairs: Vec<_> = runs.iter().map(|run| &run.edits[index]).collect();
        table.row(row(name, &pairs, Some(edit.units), edit.speed_up)?);
    }
    Ok(table)
}

/// `units` is `None` where all are to be compiled.
fn row(name: String, pairs: &[&Pair], units: Option<u32>, target: f64) -> Result<[String; 7]> {
    let counts = |pair: &Pair| (pair.ours.stats.units_compiled, pair.ours.stats.units_total);
    let (compiled, total) = counts(pairs[0]);
    ensure!(
        pairs.iter().all(|pair| counts(pair) == (compiled, total)),
        "the units of {name} differ from run to run"
    );
    let units = match units {
        None => verdict("all", compiled == total),
        // A module that is compiled whole is one unit too.
        Some(units) => verdict(&units.to_string(), compiled == units && compiled < total),
    };
    let peer = median(pairs.iter().map(|pair| pair.peer.wall));
    let ours = median(pairs.iter().map(|pair| pair.ours.seconds));
    Ok([
        name,
        format!("{compiled} of {total}"),
        units,
        time(peer),
        time(ours),
        ratio(peer / ours),
        at_least(peer / ours, target),
    ])
}

fn cpu(runs: &[Run]) -> Table<6> {
    let mut table = Table::new(["CPU time", "lld", "peer", "Wavesmith", "to the peer", "target"]);
    let peer = median(runs.iter().map(|run| run.cold.peer.cpu));
    let ours = median(runs.iter().map(|run| run.cold_cpu));
    table.row([
        format!("`{COLD}`, cold"),
        time(median(runs.iter().map(|run| run.lld.cpu))),
        time(peer),
        time(ours),
        ratio(ours / peer),
        at_most(ours / peer, 1.5),
    ]);
    table
}
