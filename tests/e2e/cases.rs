//! File tests. Each `tests/cases/TOPIC/*.ll` says how it is run, and ends with what came of it:
//!
//! ```text
//! ; wavesmith: compile --gpu gfx942 -O0 --emit llvm
//! ; show: alloca
//! ```
//!
//! A file may have several `wavesmith:` lines. Each `show:` line adds the lines of the output that
//! hold its text. Libraries lie in the topic's `lib/`. `UPDATE_EXPECT=1` writes the results.

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
};

use expect_test::expect_file;
use serde_json::Value;

use crate::support::{Run, Server, repository};

pub const COMMAND: &str = "; wavesmith: ";
const DIVIDER: &str = "\n; ---- results ----\n";

macro_rules! topics {
    ($($topic:ident)*) => {
        const TOPICS: &[&str] = &[$(stringify!($topic)),*];
        $(#[test] fn $topic() { check_topic(stringify!($topic)) })*
    };
}

topics!(advice analyses instructions kernels lds legality libraries options reading symbols targets variables);

#[test]
fn every_folder_is_a_topic() {
    for folder in entries(&repository("tests/cases")) {
        let name = folder.file_name().unwrap().to_str().unwrap();
        assert!(TOPICS.contains(&name), "add {name} to `topics!`");
    }
}

/// Each file of every topic, with its text before the results.
pub fn all() -> impl Iterator<Item = (PathBuf, String)> {
    TOPICS.iter().flat_map(|topic| files_of(topic)).map(|path| (path.clone(), source_of(&path)))
}

pub fn headers<'a>(source: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    source.lines().filter_map(move |line| line.strip_prefix(key))
}

fn files_of(topic: &str) -> Vec<PathBuf> {
    let mut files = entries(&repository("tests/cases").join(topic));
    files.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    assert!(!files.is_empty());
    files
}

fn source_of(path: &Path) -> String {
    let contents = fs::read_to_string(path).unwrap();
    contents.split_once(DIVIDER).map_or(&*contents, |(source, _)| source).to_owned()
}

fn check_topic(topic: &str) {
    let server = Server::shared();
    let mut files = files_of(topic);
    files.retain(|path| catch_unwind(AssertUnwindSafe(|| check_file(&server, path))).is_err());
    assert!(files.is_empty(), "these cases failed: {files:#?}");
}

fn check_file(server: &Server, path: &Path) {
    let source = &source_of(path);
    let headers = |key| headers(source, key);
    assert!(headers(COMMAND).next().is_some(), "{path:?} has no `; wavesmith:` line");

    let mut results = Vec::new();
    for arguments in headers(COMMAND) {
        let scratch = tempfile::tempdir().unwrap();
        let output = scratch.path().join("output");
        let mut command = server.wavesmith(arguments.split_whitespace());
        command.current_dir(path.parent().unwrap()).args(["-", "--report", "-"]);
        if arguments.starts_with("compile") {
            command.arg("-o").arg(&output);
        }
        let finished = command.run_with_input(source);
        assert!(finished.status <= 1, "{path:?}: {}", finished.stderr);

        results.push(format!("$ {arguments}\nexit {}", finished.status));
        results.extend(describe(&finished.json()));
        let output = String::from_utf8_lossy(&fs::read(output).unwrap_or_default()).into_owned();
        let shown =
            output.lines().filter(|line| headers("; show: ").any(|text| line.contains(text)));
        results.extend(shown.map(|line| format!("| {}", line.trim().replace('\t', " "))));
    }
    let comment = |line: &str| format!("; {line}").trim_end().to_owned() + "\n";
    let results: String = results.join("\n").lines().map(comment).collect();
    expect_file![path].assert_eq(&format!("{source}{DIVIDER}{results}"));
}

/// Register counts are left out: they move with every change to the pipeline.
fn describe(report: &Value) -> Vec<String> {
    let (mut lines, kernels) = (Vec::new(), list(&report["kernels"]));
    for each in list(&report["diagnostics"]) {
        let location = &each["location"];
        let place = match location.is_object() {
            true => {
                format!(
                    " at {}:{}:{}",
                    text(&location["file"]),
                    location["line"],
                    location["column"]
                )
            }
            false => String::new(),
        };
        let [severity, code, message] = ["severity", "code", "message"].map(|key| text(&each[key]));
        lines.push(format!("{severity}[{code}]{place}: {}", message.replace('\n', "\n    ")));
        let causes: Vec<_> = list(&each["causes"]).iter().map(text).collect();
        lines.extend((!causes.is_empty()).then(|| format!("  causes: {}", causes.join(" <- "))));
        lines.extend(list(&each["notes"]).iter().map(|note| format!("  note: {}", text(note))));
    }
    for kernel in kernels {
        lines.push(format!(
            "kernel {} for {}: wave{}, {} bytes of LDS{}{}",
            kernel["name"],
            text(&report["target"]),
            kernel["wavefront_size"],
            kernel["lds_bytes"],
            if kernel["scratch_bytes"] == 0 { "" } else { ", scratch" },
            if kernel["dynamic_stack"] == true { ", dynamic stack" } else { "" },
        ));
    }
    lines
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|each| each.unwrap().path()).collect();
    paths.sort();
    paths
}
