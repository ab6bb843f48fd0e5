//! What ten times the kernels cost, cold and after an edit.

use anyhow::{Result, ensure};

use crate::{
    Bench,
    generate::{self, GPU},
    server::{self, Server},
    statistics::median,
    table::{NONE, Table, at_most, heading, ratio, size, time},
};

const KERNELS: usize = 200;
const FACTOR: usize = 10;
const TARGET: f64 = 12.0;

/// One request.
#[derive(Clone, Copy)]
struct Sample {
    units_compiled: u32,
    units_total: u32,
    seconds: f64,
    peak: f64,
    /// The resident memory of the server and its workers before the cold request.
    idle: f64,
}

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "Scaling",
        "Generated modules of distinct kernels that share a few callees, each on a new server: \
         cold, then with one kernel edited. Peak memory is the sum over the server and its \
         workers. Much of it is there before any request, so the part above that is given too.",
    );
    let kernels = [1, FACTOR].map(|factor| factor * bench.scaled(KERNELS));
    let mut runs = Vec::new();
    for _ in 0..bench.runs {
        runs.push([measure(kernels[0]).await?, measure(kernels[1]).await?]);
    }

    let [few, many] = kernels.map(|count| format!("{count} kernels"));
    let mut table = Table::new(["request", "measure", &few, &many, "ratio", "target"]);
    for (index, request) in ["cold", "edited"].into_iter().enumerate() {
        let [few, many] = runs[0]
            .map(|run| format!("{} of {}", run[index].units_compiled, run[index].units_total));
        table.row([request.to_owned(), "units compiled".to_owned(), few, many, NONE, NONE]);

        let mut row = |name: &str, read: fn(Sample) -> f64, spell: fn(f64) -> String| {
            let [few, many] =
                [0, 1].map(|module| median(runs.iter().map(|run| read(run[module][index]))));
            let (growth, target) = (ratio(many / few), at_most(many / few, TARGET));
            table.row([NONE, name.to_owned(), spell(few), spell(many), growth, target]);
        };
        row("time", |sample| sample.seconds, time);
        row("peak memory", |sample| sample.peak, size);
        row("peak memory above idle", |sample| sample.peak - sample.idle, size);
    }
    table.print();
    Ok(())
}

/// The cold request, then the edited one.
async fn measure(kernels: usize) -> Result<[Sample; 2]> {
    let server = Server::start(&[]).await?;
    let idle = server.family.resident()?;
    let original = generate::many(kernels, None);
    let edited = generate::many(kernels, Some(kernels / 2));
    let cold = server.family.peak_during(server::miss(&server.client, &original)).await?;
    let edit = server.family.peak_during(server::compile(&server.client, &edited)).await?;
    ensure!(edit.0.output != cold.0.output, "the edit did not change the code");

    let sample = |(timed, peak): (server::Timed, f64)| {
        let server::Timed { seconds, stats, .. } = timed.checked(GPU, kernels)?;
        let (units_compiled, units_total) = (stats.units_compiled, stats.units_total);
        anyhow::Ok(Sample { units_compiled, units_total, seconds, peak, idle })
    };
    Ok([sample(cold)?, sample(edit)?])
}
