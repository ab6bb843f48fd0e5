//! What it costs to explain misses: a server with its history against one without.

use anyhow::{Result, ensure};
use wavesmith_client::Request;

use crate::{
    Bench, generate,
    server::{self, Server, Timed},
    statistics::median,
    table::{Table, heading, time, verdict},
};

const MOST_COST: f64 = 1.02;
const SMALL_KERNELS: usize = 200;
const HITS: usize = 10_000;

/// Without the history, and with it.
type Pair = [f64; 2];

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "The cost of explaining misses",
        "Two servers take each request in turn, and swap places for the next. One has \
         `--history 0`. The other keeps its history, and is asked why. The ratio is the median \
         over those pairs. The edit is `primitives_edit_kernel`, and the small kernels share \
         one name.",
    );
    let input = |name: &str| bench.corpus.get(&format!("hip/{name}.gfx942.bc"));
    let (original, edited) =
        (input("primitives")?.request(), input("primitives_edit_kernel")?.request());
    let mut rows =
        ["cold, `hip/primitives`", "cold, whole module", "edit", "cold, a small kernel", "hit"]
            .map(|label| (label, Vec::new()));
    for _ in 0..bench.runs {
        let servers = [Server::start(&["--history=0"]).await?, Server::start(&[]).await?];
        let mut add = async |row: usize, request: &Request, check: fn(&Timed) -> bool| {
            let turn = rows[row].1.len();
            rows[row].1.push(measure(&servers, request, turn, check).await?);
            anyhow::Ok(())
        };
        let is_cold = |timed: &Timed| timed.stats.units_compiled == timed.stats.units_total;
        add(0, &original, is_cold).await?;
        let mut edited = edited.clone();
        edited.module = edited.module.with_name(original.module.name());
        add(2, &edited, |timed| timed.stats.units_compiled == 1).await?;
        let mut whole = original.clone();
        whole.options.whole_module = true;
        add(1, &whole, is_cold).await?;
        let mut small = Vec::from_iter((0..bench.scaled(SMALL_KERNELS)).map(generate::small));
        small.iter_mut().for_each(|it| it.module = it.module.clone().with_name("small.ll"));
        for request in &small {
            add(3, request, is_cold).await?;
        }
        for request in small.iter().cycle().take(bench.scaled(HITS)) {
            add(4, request, |timed| timed.stats.cached).await?;
        }
    }
    let mut table = Table::new(["request", "pairs", "without", "with", "ratio", "target"]);
    for (label, pairs) in rows {
        let ratio = median(pairs.iter().map(|[without, with]| with / without));
        let typical = |side: usize| time(median(pairs.iter().map(|pair| pair[side])));
        table.row([
            label.to_owned(),
            pairs.len().to_string(),
            typical(0),
            typical(1),
            format!("{ratio:.3}"),
            verdict(&format!("≤ {MOST_COST}"), ratio <= MOST_COST),
        ]);
    }
    table.print();
    Ok(())
}

async fn measure(
    servers: &[Server; 2],
    request: &Request,
    turn: usize,
    check: fn(&Timed) -> bool,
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
