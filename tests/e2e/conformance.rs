//! The conformance suite in `../shared`: real front ends' modules, and bad input.

use std::{
    collections::HashMap,
    fs,
    path::Path,
    process::Command,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use expect_test::expect;
use wavesmith_client::Compiled;

use crate::support::*;

type Row = HashMap<String, String>;

const CANARY: &str = "CANARY-7f3a9c";

mod needs_conda {
    use super::*;

    under_each_engine!(the_corpus_compiles_and_amds_reader_lists_every_kernel);
    fn the_corpus_compiles_and_amds_reader_lists_every_kernel(llvm: u32) {
        let Some(corpus) = shared("corpus") else { return };
        let (script, library) =
            (corpus.join("../tools/comgr.py"), conda_tool("comgr/lib/libamd_comgr.so"));
        let mut rows = rows_of(&corpus.join("MANIFEST.tsv"));
        // The manifest leaves these out. They take longest, so they go first.
        for (name, kernels) in [("scan", "12"), ("sort", "47")] {
            let file = format!("rocprim/{name}.gfx90a.bc");
            let cells =
                [("file", &*file), ("gpu", "gfx90a"), ("stage", "frontend"), ("kernels", kernels)];
            rows.insert(0, cells.map(|(column, cell)| (column.into(), cell.into())).into());
        }
        let server = Server::up_to_llvm(llvm, ["--step-time", "300"]);
        check_rows(&rows, |row| {
            let mut request = request(fs::read(corpus.join(&row["file"])).unwrap(), &row["gpu"]);
            request.options.no_opt = row["stage"] == "optimized";
            let compiled = server.compile(&request);
            require(!compiled.report.refused, compiled.messages())?;
            let engine = compiled.report.compiler.as_ref().unwrap().llvm_major;
            require(engine == llvm, compiled.messages())?;

            // This release of the reader is older than gfx950.
            let mut listed = match &*row["gpu"] {
                "gfx950" => descriptors_by_readelf(&compiled.output),
                _ => descriptors_by_comgr(&script, &library, &compiled.output)?,
            };
            let mut reported: Vec<_> =
                compiled.kernel_names().iter().map(|name| format!("{name}.kd")).collect();
            listed.sort();
            reported.sort();
            require(
                listed.len().to_string() == row["kernels"],
                format!("{} kernels", listed.len()),
            )?;
            require(listed == reported, format!("the reader lists {listed:?}, not {reported:?}"))?;
            let exported = exported_symbols(&compiled.output);
            require(
                listed.iter().all(|name| exported.contains(name)),
                "a descriptor is not exported",
            )
        });
    }
}

under_each_engine!(bad_input_gets_the_expected_answers_from_one_server);
fn bad_input_gets_the_expected_answers_from_one_server(llvm: u32) {
    let Some(folder) = shared("cases/bad-input") else { return };
    let server = Server::up_to_llvm(llvm, ["--step-time", "15"]);
    for name in ["canary.txt", "canary.inc", "canary.o"] {
        fs::copy(folder.join(name), server.folder().join(name)).unwrap();
    }
    let unnamed = Mutex::new(String::new());
    check_rows(&rows_of(&folder.join("EXPECTED.tsv")), |row| {
        let bytes = match row["file"].starts_with("gen_large.py ") {
            true => {
                let mut python = Command::new("python3");
                python.current_dir(&folder).args(row["file"].split(' ')).run().exited(0).stdout
            }
            false => fs::read(folder.join(&row["file"])).unwrap(),
        };
        let mut request = request(bytes, &row["gpu"]);
        if row["expected"] == "compiles" {
            // A busy machine must not turn these into time-outs.
            request.options.timeout_ms = 240_000;
        }
        let compiled = server.compile(&request);
        *unnamed.lock().unwrap() += &not_named(row, &compiled);
        judge(row, &compiled)
    });
    // The suite prescribes words, so this is a snapshot. It must stay empty.
    expect![""].assert_eq(&unnamed.lock().unwrap());
    assert!(!server.log().contains(CANARY));
    server.compile(&request(storing_module(1), "gfx942")).accepted();
}

fn judge(row: &Row, compiled: &Compiled) -> Result<(), String> {
    let leaks =
        contains(&compiled.output, CANARY) || format!("{:?}", compiled.report).contains(CANARY);
    require(!leaks, "the canary leaked")?;
    let (messages, expected) = (compiled.messages(), &row["expected"]);
    let answer = if compiled.report.refused { "refused" } else { "compiles" };
    require(answer == expected, format!("expected \"{expected}\", got \"{answer}\"\n{messages}"))?;
    require(compiled.report.refused || !compiled.report.kernels.is_empty(), "it has no kernel")
}

/// What a refusal must name, and does not.
fn not_named(row: &Row, compiled: &Compiled) -> String {
    // Without severities and codes, which would name things by accident.
    let errors = compiled.report.diagnostics.iter().filter(|each| each.severity == "error");
    let said: String =
        errors.map(|each| format!("{} {}\n", each.message, each.notes.join(" "))).collect();
    let things = row["what the message must name"].split("; ");
    let is_named = |thing: &&str| {
        thing.split(" or ").flat_map(|part| part.split(", ")).any(|words| said.contains(words))
    };
    let due = things.filter(|thing| compiled.report.refused && !thing.starts_with("never "));
    let lacking = due.filter(|thing| !is_named(thing));
    lacking.map(|thing| format!("{}: \"{thing}\" is not named in\n{said}", row["file"])).collect()
}

fn descriptors_by_comgr(script: &Path, library: &Path, elf: &[u8]) -> Result<Vec<String>, String> {
    let mut python = Command::new("python3");
    python.arg(script).args(["inspect", "/dev/stdin"]).env("AMD_COMGR_LIBRARY", library);
    let finished = python.run_with_input(elf);
    require(finished.status == 0, &finished.stderr)?;
    let inspected = finished.json();
    let kernels =
        inspected["metadata"]["amdhsa.kernels"].as_array().ok_or("it lists no kernels")?;
    Ok(kernels.iter().map(|kernel| kernel[".symbol"].as_str().unwrap().to_owned()).collect())
}

fn descriptors_by_readelf(elf: &[u8]) -> Vec<String> {
    let notes = readelf("--notes", elf);
    let symbols = notes.lines().filter_map(|line| line.trim().strip_prefix(".symbol:"));
    symbols.map(|symbol| symbol.trim_matches([' ', '\'']).to_owned()).collect()
}

fn rows_of(table: &Path) -> Vec<Row> {
    let text = fs::read_to_string(table).unwrap();
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
    let columns = lines.next().unwrap();
    let rows: Vec<Row> = lines.map(|cells| columns.clone().zip(cells).collect()).collect();
    assert!(!rows.is_empty());
    rows
}

/// Checks every row, two at a time, and then fails with all that were wrong.
fn check_rows(rows: &[Row], check: impl Fn(&Row) -> Result<(), String> + Sync) {
    let next = AtomicUsize::new(0);
    let work = || -> Vec<String> {
        let taken = std::iter::from_fn(|| rows.get(next.fetch_add(1, Ordering::Relaxed)));
        taken.filter_map(|row| Some(format!("{}: {}", row["file"], check(row).err()?))).collect()
    };
    let failures = std::thread::scope(|scope| {
        let other = scope.spawn(work);
        [work(), other.join().unwrap()].concat()
    });
    let (failed, total) = (failures.len(), rows.len());
    assert!(failures.is_empty(), "{failed} of {total} rows failed:\n{}", failures.join("\n"));
}

fn require(condition: bool, otherwise: impl Into<String>) -> Result<(), String> {
    if condition { Ok(()) } else { Err(otherwise.into()) }
}
