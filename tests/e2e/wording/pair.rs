//! Runs the real programs beside the reworded ones, and compares all but their words.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;
use wavesmith_wording::reword;

use super::programs::install_reworded;
use crate::support::*;

/// The fields of a report and of SARIF that hold words, or say where in them a subject is.
const WORDS: [&str; 11] = [
    "message",
    "causes",
    "note",
    "notes",
    "reason",
    "divergence",
    "flat",
    "start",
    "end",
    "shortDescription",
    "fullDescription",
];

/// The real programs and the reworded ones. Each has a folder, and a local server in it.
pub struct Pair {
    /// The folders of the programs.
    programs: [PathBuf; 2],
    sides: [TempDir; 2],
}

impl Pair {
    pub fn new() -> Self {
        let sides = [(); 2].map(|()| tempfile::tempdir().unwrap());
        install_reworded(sides[1].path());
        let real = Path::new(env!("CARGO_BIN_EXE_wavesmith")).parent().unwrap();
        Self { programs: [real, sides[1].path()].map(Path::to_owned), sides }
    }

    pub fn folder(&self, side: usize) -> &Path {
        self.sides[side].path()
    }

    pub fn write(&self, name: &str, text: &str) {
        self.sides.iter().for_each(|side| fs::write(side.path().join(name), text).unwrap());
    }

    pub fn command(&self, side: usize, program: &str) -> Command {
        let home = self.folder(side);
        let mut command = own_program(self.programs[side].join(program).to_str().unwrap());
        command.current_dir(home).env("WAVESMITH_WORKERS", "1").env("WAVESMITH_STRICT", "1");
        command.env("WAVESMITH_RUNTIME_DIR", home.join("run"));
        command.env("WAVESMITH_CACHE_DIR", home.join("cache"));
        command
    }

    /// Both end with this status, and print as many words on each line, of which some are others.
    #[track_caller]
    pub fn check(&self, program: &str, arguments: &str, status: i32) {
        let [real, other] = [0, 1].map(|side| {
            let done = self.command(side, program).args(arguments.split_whitespace()).run();
            let done = done.exited(status);
            done.text() + &done.stderr
        });
        // A template of two lines is reversed as a whole, which moves words between them.
        let shape = |text: &str| (text.lines().count(), text.split_whitespace().count());
        assert_eq!(shape(&real), shape(&other), "{arguments}\n{real}\n{other}");
        let mut words = real.split_whitespace().zip(other.split_whitespace());
        let is_reworded = words.any(|(old, new)| old != new && reword(old) == new);
        assert!(is_reworded, "{arguments}\n{other}");
    }

    /// Both end alike, and show the same diagnostics with the same parts.
    #[track_caller]
    pub fn run(&self, folder: Option<&Path>, arguments: &str, input: &str) -> [Finished; 2] {
        let both = [0, 1].map(|side| {
            let mut command = self.command(side, "wavesmith");
            folder.map(|folder| command.current_dir(folder));
            let home = self.sides[side].path().to_str().unwrap();
            command.args(arguments.split_whitespace().map(|it| it.replace('~', home)));
            command.run_with_input(input)
        });
        let [real, other] = both.each_ref().map(|it| (it.status, outline(&it.stderr)));
        assert_eq!(real, other, "{arguments}\n{}\n{}", both[0].stderr, both[1].stderr);
        both
    }

    /// The code, the report and the SARIF log are the same too. Counts the messages that differ.
    #[track_caller]
    pub fn report(&self, folder: Option<&Path>, arguments: &str, input: &str) -> usize {
        let output = if arguments.starts_with("compile") { "-o ~/output" } else { "" };
        let arguments = format!("{arguments} {output} --report - --sarif ~/log");
        let [real, other] = self.run(folder, &arguments, input).map(|it| it.json());
        let files = |name| self.sides.each_ref().map(|it| fs::read(it.path().join(name)).ok());
        let [code, other_code] = files("output");
        assert!(code == other_code, "{arguments}\n{input}");
        let [log, other_log] =
            files("log").map(|it| without_words(serde_json::from_slice(&it.unwrap()).unwrap()));
        assert_eq!(log, other_log, "{arguments}\n{input}");

        let [said, other_said] = [&real, &other].map(|it| it["diagnostics"].as_array().unwrap());
        let differ = said.iter().zip(other_said).filter(|(a, b)| a["message"] != b["message"]);
        let count = differ.count();
        assert_eq!(without_words(real), without_words(other), "{arguments}\n{input}");
        count
    }
}

impl Drop for Pair {
    fn drop(&mut self) {
        _ = [0, 1].map(|side| self.command(side, "wavesmith").arg("stop").output());
    }
}

/// A list of texts keeps its length.
pub fn without_words(mut json: Value) -> Value {
    fn blank(json: &mut Value) {
        match json {
            Value::Array(items) => items.iter_mut().for_each(blank),
            Value::Object(fields) => {
                let is_worded = fields.contains_key("typed_subject");
                for (key, value) in fields {
                    let is_help_of_rule = key == "help" && value.is_object();
                    match WORDS.contains(&key.as_str())
                        || (is_worded && key == "subject")
                        || is_help_of_rule
                    {
                        true => *value = value.as_array().map(Vec::len).into(),
                        false => blank(value),
                    }
                }
            }
            // A subject can have a few words of ours. Rewording leaves those that are reworded.
            Value::String(text) if text.contains(' ') => *text = reword(text),
            _ => {}
        }
    }
    blank(&mut json);
    json
}

/// The codes, places, labels and commands in the terminal, and then all of its numbers.
fn outline(stderr: &str) -> Vec<String> {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\w+\[[\w-]+\]|^ *(--> [^,\n]*|= \w+:)|wavesmith (tune|explain) .*")
            .unwrap()
    });
    let stderr = steady(stderr);
    let mut numbers: Vec<_> = stderr.split(|it: char| !it.is_ascii_digit()).collect();
    numbers.retain(|number| !number.is_empty());
    numbers.sort_unstable();
    MARK.find_iter(&stderr).map(|it| it.as_str()).chain(numbers).map(str::to_owned).collect()
}
