//! Every HIP and OpenCL module with nothing in the cache, against clang.

use anyhow::Result;

use crate::{
    Bench,
    server::{self, Server},
    statistics::{geometric_mean, medians},
    table::{NONE, Table, at_least, heading, ratio, time},
};

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "Cold modules",
        "Each request goes to a new server with an empty cache, which has compiled one unrelated \
         tiny kernel. The peer is `clang-22 -O3 -target amdgcn-amd-amdhsa -mcpu=GPU -nogpulib`. \
         The last column is the CPU time of the server and its workers, over the peer's.",
    );
    let mut table = Table::new([
        "module",
        "kernels",
        "units",
        "peer",
        "Wavesmith",
        "speed-up",
        "target",
        "CPU time",
    ]);
    let mut speed_ups = Vec::new();
    for input in bench.corpus.select(|input| matches!(&*input.producer, "hip" | "opencl"))? {
        let (mut runs, mut units) = (Vec::new(), 0);
        for _ in 0..bench.runs {
            // Not `no_cache` on one server: a cold request pays for filling the cache.
            let server = Server::start(&[]).await?;
            let peer = bench.peers.clang(input)?;
            let cpu_before = server.family.cpu()?;
            let ours = server::miss(&server.client, &input.request()).await?;
            runs.push([peer.wall, peer.cpu, ours.seconds, server.family.cpu()? - cpu_before]);
            units = ours.checked(&input.gpu, input.kernels)?.stats.units_total;
        }
        let [peer, peer_cpu, ours, our_cpu] = medians(&runs);
        speed_ups.push(peer / ours);
        table.row([
            format!("`{}`", input.path),
            input.kernels.to_string(),
            units.to_string(),
            time(peer),
            time(ours),
            ratio(peer / ours),
            at_least(peer / ours, 1.0),
            ratio(our_cpu / peer_cpu),
        ]);
    }
    let mean = ratio(geometric_mean(speed_ups));
    table.row(["**geometric mean**".to_owned(), NONE, NONE, NONE, NONE, mean, NONE, NONE]);
    table.print();
    Ok(())
}
