//! A CMake project with real HIP headers and libraries, built through ccache and through `wavesmith cc`.

mod project;

use anyhow::{Result, ensure};

use self::project::{GPUS, Launcher, Project};
use crate::{
    Bench,
    engine::Major,
    resources::{self, Pair},
    server::Server,
    statistics::medians,
    table::{NONE, Table, at_least, heading, ratio, time},
};

const ROWS: [(&str, Option<f64>); 12] = [
    ("clean, `-j1`", Some(1.0)),
    ("clean, `-j2`", Some(1.0)),
    ("clean, `-j2`, on a new machine with a warm server", None),
    ("the first edit of each file, which precompiles its includes", None),
    ("a later edit of each file", Some(4.0)),
    ("the same for `layers.hip` alone", Some(3.0)),
    ("`-g`: the first edit of each file", None),
    ("`-g`: a later edit of each file", Some(4.0)),
    ("`-g`: the same for `layers.hip` alone", Some(3.0)),
    ("`-g`: a line on top of each file, `-j2`", None),
    ("`-g`: a moved checkout, `-j2`", None),
    ("`-fgpu-rdc`: the link after an edit", Some(3.0)),
];

/// Seconds with ccache and with Wavesmith.
type Times = [f64; 2];

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "A CMake project",
        "The whole of `ninja`, for a static library of seven files that use rocPRIM, hipCUB and \
         rocThrust, with `clang++-22 -O3` for gfx942 and gfx1100. The server runs, with the same \
         LLVM. An edit changes one kernel of one file, and the times of the seven are added.",
    );
    let (mut runs, mut kernels) = (Vec::new(), Vec::new());
    for _ in 0..bench.runs {
        kernels.clear();
        let mut run = optimised(bench, &mut kernels).await?;
        run.extend(with_debug_information().await?);
        run.push(relocatable(bench, &mut kernels).await?);
        runs.push(run);
    }

    let mut table = Table::new(["build", "clang with ccache", "Wavesmith", "speed-up", "target"]);
    for (index, (name, target)) in ROWS.into_iter().enumerate() {
        let [peer, ours] = medians(&Vec::from_iter(runs.iter().map(|run| run[index])));
        let target = target.map_or(NONE, |target| at_least(peer / ours, target));
        table.row([name.to_owned(), time(peer), time(ours), ratio(peer / ours), target]);
    }
    table.print();
    let worse = kernels.iter().filter(|pair| pair.is_worse()).count();
    println!("\n{worse} of {} kernels are worse than clang's.", kernels.len());
    resources::print_worse(&kernels);
    Ok(())
}

async fn optimised(bench: &Bench, kernels: &mut Vec<Pair>) -> Result<Vec<Times>> {
    let clean = async |jobs| {
        let server = Server::start(&[]).await?;
        let [peer, ours] = projects(&server, "")?;
        anyhow::Ok(([peer.build(jobs)?, ours.build(jobs)?], server, [peer, ours]))
    };
    let serial = clean(1).await?.0;
    let (parallel, server, mut both) = clean(2).await?;
    let fresh = Project::new(Launcher::Wavesmith(server.url()), "")?.build(2)?;
    for file in both[0].files() {
        compare(bench, &both, &Project::object(&file), kernels)?;
    }
    let edits = edits(&server, &mut both).await?;
    Ok([serial, parallel, [parallel[0], fresh]].into_iter().chain(edits).collect())
}

async fn with_debug_information() -> Result<Vec<Times>> {
    let server = Server::start(&[]).await?;
    let mut both = projects(&server, "-g")?;
    both.iter().try_for_each(|project| project.build(2).map(drop))?;
    let mut times = edits(&server, &mut both).await?.to_vec();

    let before = server.units_compiled().await?;
    let [peer, ours] = &both;
    times.push([peer.add_line_on_top()?.build(2)?, ours.add_line_on_top()?.build(2)?]);
    times.push([peer.moved()?.build(2)?, ours.moved()?.build(2)?]);
    let units = server.units_compiled().await? - before;
    println!("\nWith `-g`, the line on top and the moved checkout compiled {units} units.");
    Ok(times)
}

/// The first edit of each file, a later one, and the later one of the first file.
async fn edits(server: &Server, [peer, ours]: &mut [Project; 2]) -> Result<[Times; 3]> {
    let (mut first, mut later) = (Vec::new(), Vec::new());
    for file in ours.files() {
        first.push([peer.edit(&file)?.build(2)?, ours.edit(&file)?.build(2)?]);
        let before = server.units_compiled().await?;
        later.push([peer.edit(&file)?.build(2)?, ours.edit(&file)?.build(2)?]);
        let units = server.units_compiled().await? - before;
        ensure!(units == GPUS.len() as u64, "an edit of {file} compiled {units} units");
    }
    ours.check_without_headers()?;
    let sum = |all: &[Times]| [0, 1].map(|side| all.iter().map(|times| times[side]).sum());
    Ok([sum(&first), sum(&later), later[0]])
}

async fn relocatable(bench: &Bench, kernels: &mut Vec<Pair>) -> Result<Times> {
    let server = Server::start(&[]).await?;
    let mut project = Project::new(Launcher::Ccache, "-fgpu-rdc -fPIC")?;
    let ours = Launcher::Wavesmith(server.url());
    project.build(2)?;
    project.link(&ours, "ours.so")?;
    project.edit(&project.files()[0])?.build(2)?;
    let times = [project.link(&Launcher::Ccache, "peer.so")?, project.link(&ours, "ours.so")?];
    for gpu in GPUS {
        let code = [project.code("peer.so", gpu)?, project.code("ours.so", gpu)?];
        kernels.extend(pair_up(bench, ("the link", gpu), &code)?);
    }
    Ok(times)
}

fn projects(server: &Server, flags: &str) -> Result<[Project; 2]> {
    Ok([
        Project::new(Launcher::Ccache, flags)?,
        Project::new(Launcher::Wavesmith(server.url()), flags)?,
    ])
}

fn compare(
    bench: &Bench,
    [peer, ours]: &[Project; 2],
    object: &str,
    kernels: &mut Vec<Pair>,
) -> Result<()> {
    for gpu in GPUS {
        kernels.extend(pair_up(
            bench,
            (object, gpu),
            &[peer.code(object, gpu)?, ours.code(object, gpu)?],
        )?);
    }
    Ok(())
}

fn pair_up(bench: &Bench, origin: (&str, &str), [peer, ours]: &[Vec<u8>; 2]) -> Result<Vec<Pair>> {
    resources::pair_up(&bench.peers, origin, Major::Llvm22, [peer, ours])
}
