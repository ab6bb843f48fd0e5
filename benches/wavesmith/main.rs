//! Measures Wavesmith against LLVM's own tools, and prints each figure beside its target.
//!
//! A missed target is a result, and is printed as one. A measurement that is not what it claims to
//! be (a miss that hit, a peer that left a kernel out) is an error.

mod baseline;
mod c_library;
mod code_object;
mod command;
mod control_group;
mod corpus;
mod engine;
mod front_end;
mod generate;
mod in_process;
mod peers;
mod resources;
mod sections;
mod server;
#[path = "../../tests/e2e/support/services.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod services;
mod shapes;
mod statistics;
mod suite;
mod table;
mod tools;
#[path = "../../core/passes/tests/divergence/uniformity.rs"]
mod uniformity;
mod usage;
mod valkey;

use std::{num::NonZeroUsize, process::ExitCode, time::Instant};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use crate::{corpus::Corpus, engine::Engine, peers::Peers, sections::Section};

/// Measures Wavesmith against LLVM's own tools. Tables go to standard output, as Markdown.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench wavesmith --")]
struct Arguments {
    /// What to measure [default: everything]
    #[arg(value_name = "SECTION")]
    sections: Vec<Section>,

    /// How many runs each median is taken over.
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroUsize,

    /// The builds of LLVM for `miss`, `incremental`, `specialise`, `cold` and `quality`. The other
    /// sections take Debian's.
    #[arg(
        long = "engine",
        value_name = "NAME",
        value_delimiter = ',',
        default_value = "debian,guided,default"
    )]
    engines: Vec<Engine>,

    /// In `miss`, `incremental`, `specialise`, `cold`, `passes`, `quality`, `precision` and
    /// `shared`, take only the modules whose path holds this text. May be repeated.
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,

    /// Use a tenth of the calls and of the generated kernels, to try the benchmark itself.
    #[arg(long)]
    quick: bool,

    /// Passed by `cargo bench`, and not by `cargo test`.
    #[arg(long, hide = true)]
    bench: bool,
}

/// What every section is given.
struct Bench {
    corpus: Corpus,
    engines: Vec<Engine>,
    peers: Peers,
    runs: usize,
    quick: bool,
}

/// One thread, so that the client takes as little as it can from the server's cores.
/// As in the server and its workers, whose passes some sections call directly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if !arguments.bench && arguments.sections.is_empty() {
        eprintln!("Under `cargo test`, the benchmark runs only the sections that are named.");
        return ExitCode::SUCCESS;
    }
    match run(arguments).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: Arguments) -> Result<()> {
    let bench = Bench {
        corpus: Corpus::open(arguments.only)?,
        engines: arguments.engines,
        peers: Peers::new()?,
        runs: arguments.runs.get(),
        quick: arguments.quick,
    };
    if cfg!(debug_assertions) || bench.quick {
        println!("**A debug build or a `--quick` run: these numbers mean nothing.**\n");
    }
    println!(
        "{} cores, {} workers; peers from {}. Times are wall-clock medians. Runs: {}.",
        std::thread::available_parallelism()?,
        server::WORKERS,
        bench.peers.version()?,
        bench.runs
    );

    let named = &arguments.sections;
    for section in if named.is_empty() { Section::value_variants() } else { named } {
        let start = Instant::now();
        section.run(&bench).await.with_context(|| format!("in the section {section:?}"))?;
        eprintln!("({section:?} took {:.0} s)", start.elapsed().as_secs_f64());
    }
    Ok(())
}

impl Bench {
    /// A count of calls or kernels, as `--quick` leaves it.
    fn scaled(&self, count: usize) -> usize {
        if self.quick { count.div_ceil(10) } else { count }
    }
}
