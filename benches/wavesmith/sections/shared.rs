//! What the shared cache saves a replica that has just started.

use anyhow::{Result, ensure};
use wavesmith_client::Request;

use crate::{
    Bench,
    server::{self, Server},
    statistics::medians,
    table::{NONE, Table, at_least, heading, ratio, size, time},
    valkey,
};

/// Enough to keep every worker busy.
const CALLERS: usize = 2 * server::WORKERS;
const TARGET: f64 = 20.0;

pub async fn run(bench: &Bench) -> Result<()> {
    let inputs = bench.corpus.select(|_| true)?;
    let requests: Vec<_> = inputs.iter().map(|input| input.request()).collect();
    heading(
        "A new replica",
        &format!(
            "{CALLERS} callers send the corpus ({} modules) to a new replica with an empty Valkey, \
             and then to another new replica, which has only what the first left in Valkey. The \
             first reuses units between the corpus's edited modules. The second must compile \
             nothing, and give the same bytes.",
            requests.len()
        ),
    );
    let mut runs = Vec::new();
    for _ in 0..bench.runs {
        runs.push(measure(&requests).await?);
    }
    let [cold, warm, bytes] = medians(&runs);
    let mut table = Table::new(["replica", "code", "time", "speed-up", "target"]);
    table.row(["compiles the corpus".to_owned(), size(bytes), time(cold), NONE, NONE]);
    let (speed_up, target) = (ratio(cold / warm), at_least(cold / warm, TARGET));
    table.row(["serves it from Valkey".to_owned(), size(bytes), time(warm), speed_up, target]);
    table.print();
    Ok(())
}

/// The two replicas' times, and the size of the code.
async fn measure(requests: &[Request]) -> Result<[f64; 3]> {
    let (_valkey, flag) = valkey::start()?;
    let first = Server::start(&[&flag]).await?;
    let compile = async |request: &Request| server::compile(&first.client, request).await;
    let (cold, compiled) = server::send_all(requests, CALLERS, compile).await?;
    ensure!(compiled.iter().all(|timed| !timed.stats.cached), "the first replica had a hit");
    drop(first);

    let second = Server::start(&[&flag]).await?;
    let fetch = async |request: &Request| server::hit(&second.client, request).await;
    let (warm, served) = server::send_all(requests, CALLERS, fetch).await?;
    let are_same =
        compiled.iter().zip(&served).all(|(first, second)| first.output == second.output);
    ensure!(are_same, "the replicas gave different code");
    Ok([cold, warm, served.iter().map(|timed| timed.output.len() as f64).sum()])
}
