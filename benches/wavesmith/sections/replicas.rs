//! What a second replica adds, and how evenly HAProxy spreads the work.

use anyhow::{Context, Result, ensure};
use procfs::process::Process;
use wavesmith_client::{Client, Request};

use crate::{
    Bench, generate,
    server::{self, Server},
    services::{ReplicaAddress, Service, reserved_address},
    statistics::medians,
    table::{NONE, Table, at_least, heading, ratio},
    valkey,
};

const MODULES: usize = 300;
const KERNELS: usize = 8;
const CALLERS: usize = 16;
const TARGET: f64 = 1.7;

pub async fn run(bench: &Bench) -> Result<()> {
    let count = bench.scaled(MODULES);
    heading(
        "Two replicas",
        &format!(
            "{CALLERS} callers send {count} new modules of {KERNELS} kernels. Each replica has one \
             worker, is confined with its children to a core of its own, and writes to Valkey. One \
             replica is called directly, and two through HAProxy with `deploy/`'s configuration. \
             The callers, HAProxy and Valkey run on any core, which on two cores favours the lone \
             replica. Modules of one name all hash to one replica, so that only the bound on its \
             load spreads them."
        ),
    );
    let cores = two_cores()?;
    let modules = |name: fn(usize) -> String| -> Vec<_> {
        (0..count).map(|seed| generate::distinct(&name(seed), KERNELS, seed)).collect()
    };
    let (apart, alike) = (modules(|seed| format!("{seed}.ll")), modules(|_| "same.ll".to_owned()));
    let setups = [
        ("one", &cores[..1], &apart),
        ("two", &cores[..], &apart),
        ("two, all modules of one name", &cores[..], &alike),
    ];
    let mut runs = [const { Vec::new() }; 3];
    for _ in 0..bench.runs {
        for ((_, cores, requests), runs) in setups.iter().zip(&mut runs) {
            runs.push(measure(cores, requests).await?);
        }
    }

    let mut table =
        Table::new(["replicas", "modules a second", "busier one's share", "ratio", "target"]);
    let [alone, _] = medians(&runs[0]);
    for (index, (name, ..)) in setups.iter().enumerate() {
        let [rate, share] = medians(&runs[index]);
        table.row([
            (*name).to_owned(),
            format!("{rate:.1}"),
            format!("{:.0}%", 100.0 * share),
            if index > 0 { ratio(rate / alone) } else { NONE },
            if index == 1 { at_least(rate / alone, TARGET) } else { NONE },
        ]);
    }
    table.print();
    Ok(())
}

/// With a new replica on each core: the modules a second, and the largest share that one took.
async fn measure(cores: &[u32], requests: &[Request]) -> Result<[f64; 2]> {
    let (_valkey, store) = valkey::start()?;
    let addresses: Vec<_> = cores.iter().map(|_| ReplicaAddress::reserve()).collect();
    let mut replicas = Vec::new();
    for (&core, address) in cores.iter().zip(&addresses) {
        let [listen, metrics] = address.flags();
        let replica = Server::start_on_core(core, &[&listen, &metrics, &store]).await?;
        let warm_up = replica.client.status().await?.requests;
        replicas.push((replica, warm_up));
    }
    let (address, _proxy) = match addresses[..] {
        [only] => (only.grpc, None),
        _ => {
            let address = reserved_address();
            (address, Some(Service::haproxy(address, &addresses)?))
        }
    };
    let client = Client::connect(&address.to_string().parse()?).await?;
    let compile = async |request: &Request| server::miss(&client, request).await;
    let (seconds, _) = server::send_all(requests, CALLERS, compile).await?;

    let (mut most, mut all) = (0, 0);
    for (replica, warm_up) in &replicas {
        let answered = replica.client.status().await?.requests - warm_up;
        (most, all) = (most.max(answered), all + answered);
    }
    ensure!(all == requests.len() as u64, "{all} answers were given to {}", requests.len());
    Ok([all as f64 / seconds, most as f64 / all as f64])
}

fn two_cores() -> Result<[u32; 2]> {
    let ranges = Process::myself()?.status()?.cpus_allowed_list.unwrap_or_default();
    let mut cores = ranges.into_iter().flat_map(|(first, last)| first..=last);
    cores.next().zip(cores.next()).map(Into::into).context("two replicas need two cores")
}
