//! New values for one kernel of a large module, against that kernel alone and against LLVM's tools.

use anyhow::{Context, Result, ensure};
use regex::{Captures, Regex};
use wavesmith_client::{
    Request,
    proto::{ArgumentFact, Constant, Specialization},
};

use crate::{
    Bench,
    corpus::{Input, NO_MATCH},
    server::{self, Server},
    statistics::medians,
    suite,
    table::{Table, at_least, at_most, heading, ratio, time},
};

const MOST_OF_ALONE: f64 = 1.2;
const LEAST_SPEED_UP: f64 = 2.0;
/// A sample is short, so each run takes several.
const SETS_IN_A_RUN: usize = 5;

struct Case {
    input: Input,
    title: &'static str,
    symbol: &'static str,
    /// The arguments' indices and values in each numbered set.
    values: fn(usize) -> Vec<(usize, usize)>,
}

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "Specialising",
        "A server that has read the module gets new values for the integer arguments of one kernel, \
         and compiles one unit each time. *Alone* is that kernel, with no values and the caches off, \
         in a module that holds nothing else. The peer is `llvm-extract-22`, `opt-22`, `llc-22` and \
         `ld.lld-22`, with files on tmpfs, for LLVM 23 as well. It gets the whole module with the \
         same values already written into the kernel, which is not timed.",
    );
    let mut table = Table::new([
        "kernel",
        "engine",
        "new values",
        "alone",
        "ratio",
        "target",
        "peer",
        "speed-up",
        "target",
    ]);
    let servers = Server::start_each(&bench.engines).await?;
    for case in cases(bench)? {
        for (server, runs) in servers.iter().zip(measure(bench, &servers, &case).await?) {
            let [ours, alone, peer] = medians(&runs);
            table.row([
                case.title.to_owned(),
                server.engine.to_string(),
                time(ours),
                time(alone),
                ratio(ours / alone),
                at_most(ours / alone, MOST_OF_ALONE),
                time(peer),
                ratio(peer / ours),
                at_least(peer / ours, LEAST_SPEED_UP),
            ]);
        }
    }
    table.print();
    Ok(())
}

fn cases(bench: &Bench) -> Result<Vec<Case>> {
    let mut cases = vec![
        Case {
            input: bench.corpus.get("hip/primitives.gfx942.bc")?.clone(),
            title: "`gemm<float, Relu, 4>` of `primitives`",
            symbol: "_Z4gemmIf4ReluLi4EEvPKT_S3_PS1_ii",
            // The sizes of the matrices.
            values: |set| vec![(3, 1024 + 64 * set), (4, 1024 + 64 * set)],
        },
        Case {
            input: suite::rocprim("sort")?,
            title: "`sort_single_kernel<256, 4>` of rocPRIM",
            symbol: "_ZN7rocprim6detail18sort_single_kernelILj256ELj4ELb0EPiS2_PjS3_EEvT2_T3_T4_T5_jjj",
            // The number of keys, the first bit, and the number of bits.
            values: |set| vec![(4, 800 + set), (5, 0), (6, 32)],
        },
    ];
    cases.retain(|case| bench.corpus.is_wanted(&case.input.path));
    ensure!(!cases.is_empty(), NO_MATCH);
    Ok(cases)
}

/// For each server and set of values: the seconds for those, for the kernel alone, and for the peer.
async fn measure(bench: &Bench, servers: &[Server], case: &Case) -> Result<Vec<Vec<[f64; 3]>>> {
    let text = bench.peers.text(&case.input)?;
    let alone = bench.peers.kernel_alone(&case.input, case.symbol)?;
    for server in servers {
        server::compile(&server.client, &case.request(0)).await?;
    }
    let mut samples = vec![Vec::new(); servers.len()];
    for set in 1..=bench.runs * bench.scaled(SETS_IN_A_RUN) {
        let folded = bench.peers.assemble(&case.input, &case.with_values(&text, set)?)?;
        let peer = bench.peers.extracting_tools(&folded, case.symbol)?.wall;
        for (server, runs) in servers.iter().zip(&mut samples) {
            let ours = server::compile(&server.client, &case.request(set)).await?;
            let ours = ours.checked(&case.input.gpu, 1)?;
            ensure!(
                !ours.stats.cached && ours.stats.units_compiled == 1,
                "new values for {} were to compile one unit: {:?}",
                case.symbol,
                ours.stats
            );
            let cold = server::miss(&server.client, &alone.uncached_request()).await?;
            runs.push([ours.seconds, cold.checked(&alone.gpu, 1)?.seconds, peer]);
        }
    }
    Ok(samples)
}

impl Case {
    fn request(&self, set: usize) -> Request {
        let fact = |(index, value): (usize, usize)| ArgumentFact {
            argument: index.to_string(),
            value: Some(Constant { text: value.to_string(), ..Constant::default() }),
            ..ArgumentFact::default()
        };
        let mut request = self.input.request();
        request.options.kernels = vec![self.symbol.to_owned()];
        request.options.specializations = vec![Specialization {
            kernel: self.symbol.to_owned(),
            arguments: (self.values)(set).into_iter().map(fact).collect(),
            ..Specialization::default()
        }];
        request
    }

    /// The module's text, with a set of values in place of the kernel's numbered arguments.
    fn with_values(&self, text: &str, set: usize) -> Result<String> {
        let definition = format!(r"(?m)^define .*@{}\(.*\n((?s).*?)^\}}", self.symbol);
        let found = Regex::new(&definition)?.captures(text).and_then(|found| found.get(1));
        let body = found.with_context(|| format!("the module lacks {}", self.symbol))?;
        let values = (self.values)(set);
        let replace = |name: &Captures| {
            let known = values.iter().find(|(index, _)| name[1] == index.to_string());
            known.map_or_else(|| name[0].to_owned(), |(_, value)| value.to_string())
        };
        let folded = Regex::new(r"%(\d+)")?.replace_all(body.as_str(), replace);
        ensure!(folded != body.as_str(), "{} reads none of its values", self.symbol);
        Ok([&text[..body.start()], &folded, &text[body.end()..]].concat())
    }
}
