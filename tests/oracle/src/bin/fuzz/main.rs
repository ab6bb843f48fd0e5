//! Compares machine code from the real server, run on an emulator, with the interpreter.

mod compiler;
mod emulator;
mod reduce;
mod trial;

use std::{collections::BTreeMap, fs, path::PathBuf, process::ExitCode, time::Instant};

use anyhow::{Context, Result};
use clap::Parser;
use wavesmith_oracle::generate::arithmetic::{Kernel, generate};

use crate::{
    compiler::{Compiler, Configuration},
    emulator::Emulator,
    trial::{Bench, Outcome},
};

/// Kernels in one module, which all get one configuration.
const BATCH: u64 = 5;

#[derive(Parser)]
#[command(about = "Compares machine code on an emulator with the interpreter; see docs/testing.md")]
struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many kernels to try
    #[arg(long, default_value_t = 3000)]
    kernels: u64,
    #[arg(long, value_delimiter = ',', default_value = "gfx942,gfx1100,gfx1201")]
    gpus: Vec<String>,
    #[arg(long, value_delimiter = ',', default_value = "0,3")]
    levels: Vec<u8>,
    /// The engine, if not the server's default
    #[arg(long, value_name = "MAJOR")]
    llvm: Option<u32>,
    /// The folder of wavesmithd and wavesmith, if not this program's own
    #[arg(long, value_name = "FOLDER")]
    programs: Option<PathBuf>,
    /// A Python that has what the emulator needs
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// Where findings and the emulator's cache go
    #[arg(long, value_name = "FOLDER", default_value = "target/fuzz")]
    out: PathBuf,
    /// Count mismatches without reducing them
    #[arg(long)]
    no_reduce: bool,
    /// Flags for wavesmithd
    #[arg(last = true)]
    server_flags: Vec<String>,
}

impl Arguments {
    fn configurations(&self, llvm: Option<u32>) -> impl Iterator<Item = Configuration> {
        let levels = move |gpu: &String| {
            let gpu = gpu.clone();
            self.levels.iter().map(move |&level| Configuration { gpu: gpu.clone(), level, llvm })
        };
        self.gpus.iter().flat_map(levels)
    }
}

fn main() -> Result<ExitCode> {
    let (arguments, started) = (Arguments::parse(), Instant::now());
    fs::create_dir_all(&arguments.out)?;
    let programs =
        arguments.programs.clone().unwrap_or(std::env::current_exe()?.with_file_name(""));
    let mut bench = Bench {
        compiler: Compiler::start(&programs, &arguments.server_flags)?,
        emulator: Emulator::new(&arguments.python, &arguments.out.join("emulator"))?,
    };
    let configurations: Vec<_> = arguments.configurations(arguments.llvm).collect();
    let seeds: Vec<_> = (arguments.from..arguments.from + arguments.kernels).collect();
    let (mut counts, mut findings) = (BTreeMap::<_, usize>::new(), 0);
    for batch in seeds.chunk_by(|a, b| a / BATCH == b / BATCH) {
        let configuration = &configurations[(batch[0] / BATCH) as usize % configurations.len()];
        let kernels: Vec<_> = batch.iter().map(|&seed| generate(seed)).collect();
        for (kernel, outcome) in kernels.iter().zip(bench.try_all(&kernels, configuration)?) {
            *counts.entry((configuration.to_string(), outcome.kind())).or_default() += 1;
            if outcome.is_finding() {
                findings += 1;
                println!("{} on {configuration}: {outcome}", kernel.name);
                if !arguments.no_reduce {
                    record(&mut bench, kernel, configuration, &outcome, &arguments)?;
                }
            }
        }
        let done = batch[batch.len() - 1] + 1 - arguments.from;
        if done % 100 < BATCH {
            eprintln!("{done} kernels, {findings} findings, {} s", started.elapsed().as_secs());
        }
    }
    for ((configuration, kind), count) in counts {
        println!("{configuration:24} {count:6} {kind}");
    }
    println!("{} kernels, {findings} findings, {} s", seeds.len(), started.elapsed().as_secs());
    Ok(if findings == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Writes the reduced kernel with what tells whose fault it is, its input and its assembly.
fn record(
    bench: &mut Bench,
    kernel: &Kernel,
    configuration: &Configuration,
    outcome: &Outcome,
    arguments: &Arguments,
) -> Result<()> {
    let (kernel, outcome) = reduce::reduce(bench, kernel, configuration, outcome)?;
    let mut notes = vec![format!("{configuration}: {outcome}")];
    if let Outcome::Wrong { item, instructions, .. } = &outcome {
        let mut unproven: Vec<_> =
            instructions.iter().map(|it| (bench.emulator.passes(configuration, it), it)).collect();
        unproven.sort();
        let unproven: Vec<_> =
            unproven.iter().take(5).map(|(count, it)| format!("{it} {count}")).collect();
        notes.push(format!("Least seen in right kernels: {}", unproven.join(", ")));
        let values = trial::interpret(&kernel)?.values;
        let named = kernel.lines.iter().filter(|line| !line.text.starts_with("getelementptr"));
        let shown = |name: &String| {
            let parts = values.get(name)?[*item].parts().iter();
            let parts: Vec<_> = parts
                .map(|it| it.bits().map_or("poison".into(), |it| format!("{it:#x}")))
                .collect();
            Some(format!("{name} = {}", parts.join(" ")))
        };
        notes.push(
            named.filter_map(|line| shown(line.name.as_ref()?)).collect::<Vec<_>>().join(", "),
        );
    }
    for llvm in bench.compiler.engines()? {
        let mut outcomes = Vec::new();
        for other in arguments.configurations(Some(llvm)) {
            outcomes.push(format!(
                "{} -O{} {}",
                other.gpu,
                other.level,
                bench.try_one(&kernel, &other)?.kind()
            ));
        }
        notes.push(format!("LLVM {llvm}: {}", outcomes.join(", ")));
    }
    let (path, module) =
        (arguments.out.join(&kernel.name), trial::module(std::slice::from_ref(&kernel)));
    let notes: String =
        notes.iter().flat_map(|it| it.lines()).map(|line| format!("; {line}\n")).collect();
    fs::write(path.with_extension("ll"), notes + &module)?;
    fs::write(path.with_extension("in"), &kernel.input)?;
    let assembly = bench.compiler.compile(&module, configuration, "asm")?;
    fs::write(path.with_extension("s"), assembly.unwrap_or_default())
        .context("cannot write a finding")
}
