//! Executes what the server compiles: generated modules give the same numbers on the interpreter as
//! the IR that the code generator gets for them, in units and whole. Units whose IR is kept are compiled
//! alone, so another server must give the same bytes from batches.
//!
//! `WAVESMITH_SEEDS=5000` tries more modules, and `WAVESMITH_SEEDS=17..18` just one.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, bail, ensure};
use wavesmith_client::Request;
use wavesmith_oracle::{
    generate::modules::{LOG_BYTES, OUT_BYTES, Program, generate},
    generate::seeds,
    interpreter::{Byte, Hardware, Machine},
    syntax::parse,
};

use crate::support::*;

const DEFAULT_SEEDS: u64 = 300;

/// Each with its wave size. The first has no registers for the apertures.
const GPUS: &[(&str, usize)] = &[
    ("gfx803", 64),
    ("gfx90a", 64),
    ("gfx942", 64),
    ("gfx1030", 32),
    ("gfx1100", 32),
    ("gfx1201", 32),
];
/// The level, and whether LLVM's optimiser is skipped.
const LEVELS: &[(u32, bool)] =
    &[(3, false), (3, false), (3, true), (3, true), (1, false), (0, false)];

#[test]
fn llvm_22_is_given_code_that_computes_the_same() {
    check_seeds(22);
}

#[test]
fn llvm_23_is_given_code_that_computes_the_same_needs_conda() {
    check_seeds(23);
}

/// LLVM 22 takes the even seeds, and LLVM 23 the odd ones.
fn check_seeds(llvm: u32) {
    let server = Server::up_to_llvm(llvm, ["--keep-ir", "ir"]);
    let batching = Server::up_to_llvm(llvm, ["--workers", "1"]);
    let seeds: Vec<_> =
        seeds(DEFAULT_SEEDS).filter(|seed| seed % 2 == u64::from(llvm % 2)).collect();
    let (mut failures, mut units) = (Vec::new(), 0);
    for &seed in &seeds {
        let mut rng = fastrand::Rng::with_seed(!seed);
        let ((gpu, wave_size), (level, no_opt)) =
            (*rng.choice(GPUS).unwrap(), *rng.choice(LEVELS).unwrap());
        let hardware = Hardware { wave_size, has_aperture_registers: gpu != GPUS[0].0, seed };
        let program = generate(seed, wave_size);
        let mut request = request(&program.text, gpu);
        (request.options.opt_level, request.options.no_opt) = (Some(level), no_opt);
        request.options.llvm_major = llvm;
        let mut last = Vec::new();
        match check([&server, &batching], &program, request, hardware, &mut last) {
            Ok(count) => units += count,
            Err(error) => {
                let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{seed}.ll"));
                fs::write(&path, &program.text).unwrap();
                for (index, unit) in last.iter().enumerate() {
                    fs::write(path.with_extension(format!("unit-{index}.ll")), unit).unwrap();
                }
                let flags = format!(
                    "--llvm {llvm} --gpu {gpu} -O{level}{}",
                    if no_opt { " --no-opt" } else { "" }
                );
                failures.push(format!("seed {seed}, {} {flags}: {error:#}", path.display()));
            }
        }
    }
    assert!(failures.is_empty(), "{} modules failed:\n{}", failures.len(), failures.join("\n"));
    assert!(units >= seeds.len() / 10 * 25, "too few modules were cut: {units} units");
}

/// Returns how many units were run, and leaves the last of them in `units`.
fn check(
    [server, batching]: [&Server; 2],
    program: &Program,
    mut request: Request,
    hardware: Hardware,
    units: &mut Vec<String>,
) -> Result<usize> {
    let input = std::slice::from_ref(&program.text);
    let right = run(input, program, hardware).context("the generator is at fault")?;
    let compare = |units: &[String], way: &'static str| {
        // With another seed, so that what the IR leaves open comes out differently.
        let got =
            run(units, program, Hardware { seed: !hardware.seed, ..hardware }).context(way)?;
        for ((right, got), launch) in right.iter().zip(&got).zip(&program.launches) {
            let mut words = right.chunks(4).zip(got.chunks(4)).enumerate();
            if let Some((index, (right, got))) = words.find(|(_, (right, got))| right != got) {
                bail!("{way}, word {index} of {launch:?} is {got:?}, not {right:?}");
            }
        }
        Ok(())
    };
    let mut count = 0;
    for (is_whole, way) in [(false, "in units"), (true, "whole")] {
        request.options.whole_module = is_whole;
        let compiled = server.compile(&request);
        let has = |code: &str| compiled.report.diagnostics.iter().any(|it| it.code == code);
        if program.has_foreign_layout && compiled.report.refused && has("wrong-datalayout") {
            return Ok(0);
        }
        // After a fault of its own, the server tries again without what is being tested.
        ensure!(!compiled.report.refused && !has("internal"), "{way}: {}", compiled.messages());
        ensure!(
            is_whole || batching.compile(&request).output == compiled.output,
            "a batch gives other code"
        );

        let folder =
            server.folder().join("ir").join(blake3::hash(&compiled.output).to_hex().as_str());
        let text = |index| fs::read_to_string(folder.join(format!("{index}.ll")));
        let total = compiled.report.stats.unwrap_or_default().units_total;
        *units = (0..total).map(text).collect::<Result<Vec<_>, _>>()?;
        compare(units, way)?;
        count += units.len();
    }
    // The whole module is left in `units`. Only LLVM 22 has its tools here.
    if request.options.llvm_major == 22 && request.options.opt_level != Some(0) {
        let mut infer = Command::new("opt-22");
        infer.args(["-S", "-passes=infer-address-spaces"]);
        units[0] = infer.run_with_input(&units[0]).exited(0).text();
        compare(units, "after the code generator's inference")?;
    }
    Ok(count)
}

/// What each launch wrote to `%out`.
fn run(units: &[String], program: &Program, hardware: Hardware) -> Result<Vec<Vec<Byte>>> {
    let units = units.iter().map(|text| parse(text)).collect::<Result<Vec<_>>>()?;
    let mut machine = Machine::load(&units, hardware)?;
    let launch = |launch| {
        let (out, log) = (machine.buffer(&[0; OUT_BYTES])?, machine.buffer(&[0; LOG_BYTES])?);
        machine.launch(launch, &[out, log, 0])?;
        machine.read(out, OUT_BYTES)
    };
    program.launches.iter().map(launch).collect()
}
