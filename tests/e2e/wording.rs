//! Nothing rests on the words of a message. Copies of the programs get other words for every
//! template of the catalogue, and must then do and report all that the real ones do.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;
use wavesmith_ir::{language::Language, phrase::kinds, say};

use crate::{
    cases, diff::lds_module, findings::two_branches, launcher, occupancy::holding, support::*,
    terminal::flat_kernels,
};

const PROGRAMS: [&str; 4] = [
    env!("CARGO_BIN_EXE_wavesmith"),
    env!("CARGO_BIN_EXE_wavesmithd"),
    env!("CARGO_BIN_EXE_wavesmith-llvm-worker"),
    env!("CARGO_BIN_EXE_wavesmith-link-worker"),
];

/// The fields of a report and of SARIF that hold words, or say where in them a subject is.
const WORDS: [&str; 8] =
    ["message", "causes", "notes", "reason", "divergence", "flat", "start", "end"];

#[test]
fn other_words_change_nothing_else() {
    let pair = Pair::new();
    let mut reworded = 0;
    for (path, source) in cases::all() {
        for arguments in cases::headers(&source, cases::COMMAND) {
            let folder = path.parent().unwrap();
            reworded += pair.report(Some(folder), &format!("{arguments} -"), &source);
        }
    }
    assert!(reworded > 150, "only {reworded} messages changed");

    // What is merged, folded and listed.
    let spilling = holding("a", 200, "") + &holding("b", 210, r#""amdgpu-num-vgpr"="32""#);
    for (arguments, module) in [
        ("analyze - --gpu gfx942,gfx1100", &two_branches()),
        ("compile - --gpu gfx942 --html /dev/null --html-gpus=", &two_branches()),
        ("compile - --gpu gfx942 --html /dev/null --html-gpus=", &flat_kernels(3)),
        ("compile - --gpu gfx942 --why", &spilling),
        ("compile - --gpu gfx942 --why --max-vgprs a=40", &spilling),
    ] {
        assert!(pair.report(None, arguments, module) > 0, "{arguments}");
    }

    for (name, module) in [("old", lds_module(1024)), ("new", lds_module(32768))] {
        pair.run(None, &format!("compile - --gpu gfx942 -o /dev/null --report {name}"), &module);
    }
    for (arguments, status) in [
        ("diff old new --sarif -", 1),
        ("report old new --sarif -", 0),
        ("report new --report -", 0),
    ] {
        let [real, other] = pair.run(None, arguments, "").map(|it| it.exited(status).json());
        assert_ne!(real, other, "{arguments}");
        assert_eq!(without_words(real), without_words(other), "{arguments}");
    }

    let [real, _] = pair.run(None, "legal --gpu gfx1100 --has mai-insts", "");
    real.exited(1);

    for side in &pair.sides {
        fs::write(side.path().join("k.hip"), format!("{}{}", launcher::SOURCE, launcher::STAYS))
            .unwrap();
    }
    let build = format!("cc {} {} -O3", launcher::CLANG, launcher::COMPILE);
    let [shown, _] = pair.run(None, &build, "");
    assert!(shown.stderr.contains("warning[llvm]"), "{}", shown.stderr);
    let [_, silenced] = pair.run(None, &format!("{build} -Werror -Wno-pass-failed"), "");
    assert_eq!(silenced.exited(0).stderr, "");
}

/// The real programs and the reworded ones. Each has a folder, and a local server in it.
struct Pair {
    programs: [PathBuf; 2],
    sides: [TempDir; 2],
}

impl Pair {
    fn new() -> Self {
        let sides = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let mut found = BTreeSet::new();
        for program in PROGRAMS.map(Path::new) {
            let bytes = reword_program(&fs::read(program).unwrap(), &mut found);
            // A file that this process had open for writing could stay so in another test's child.
            let copy = sides[1].path().join(program.file_name().unwrap());
            let mut write = Command::new("install");
            write.arg("/dev/stdin").arg(copy).run_with_input(bytes).exited(0);
        }
        let all = kinds().flat_map(|kind| Language::ALL.map(|it| kind.template(it).to_owned()));
        assert_eq!(found, all.collect());
        Self { programs: [PROGRAMS[0].into(), sides[1].path().join("wavesmith")], sides }
    }

    fn command(&self, side: usize) -> Command {
        let home = self.sides[side].path();
        let mut command = own_program(self.programs[side].to_str().unwrap());
        command.current_dir(home).env("WAVESMITH_WORKERS", "1").env("WAVESMITH_STRICT", "1");
        command.env("WAVESMITH_RUNTIME_DIR", home.join("run"));
        command.env("WAVESMITH_CACHE_DIR", home.join("cache"));
        command
    }

    /// Both end alike, and show the same diagnostics with the same parts.
    #[track_caller]
    fn run(&self, folder: Option<&Path>, arguments: &str, input: &str) -> [Finished; 2] {
        let both = [0, 1].map(|side| {
            let mut command = self.command(side);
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
    fn report(&self, folder: Option<&Path>, arguments: &str, input: &str) -> usize {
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
        _ = [0, 1].map(|side| self.command(side).arg("stop").output());
    }
}

fn reword_program(program: &[u8], found: &mut BTreeSet<String>) -> Vec<u8> {
    let templates = regex::bytes::Regex::new("⟦([^⟦⟧]*)⟧").unwrap();
    let known: BTreeSet<_> =
        kinds().flat_map(|kind| Language::ALL.map(|it| kind.template(it).as_bytes())).collect();
    let mut copy = program.to_vec();
    let matches = templates.captures_iter(program).map(|it| it.get(1).unwrap());
    for template in matches.filter(|it| known.contains(it.as_bytes())) {
        let text = str::from_utf8(template.as_bytes()).unwrap();
        found.insert(text.to_owned());
        // That one is the syntax of a command.
        if text != say::tune_command::KIND.template(Language::Ir) {
            copy[template.range()].copy_from_slice(reword(text).as_bytes());
        }
    }
    copy
}

/// As long as before, with its words and subjects backwards, and every letter another one.
fn reword(template: &str) -> String {
    static PIECE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\{\w+)([^}]*\})|(?s)()(\w+|.)").unwrap());
    let change = |letter: char| match letter {
        'a'..='z' => char::from((letter as u8 - b'a' + 13) % 26 + b'A'),
        'A'..='Z' => char::from((letter as u8 - b'A' + 13) % 26 + b'a'),
        other => other,
    };
    let pieces = PIECE.captures_iter(template).map(|piece| {
        let (_, [role, words]) = piece.extract();
        role.chars().chain(words.chars().map(change)).collect::<String>()
    });
    pieces.collect::<Vec<_>>().into_iter().rev().collect()
}

/// A list of texts keeps its length.
fn without_words(mut json: Value) -> Value {
    fn blank(json: &mut Value) {
        match json {
            Value::Array(items) => items.iter_mut().for_each(blank),
            Value::Object(fields) => {
                let is_worded = fields.contains_key("typed_subject");
                for (key, value) in fields {
                    match WORDS.contains(&key.as_str()) || (is_worded && key == "subject") {
                        true => *value = value.as_array().map(Vec::len).into(),
                        false => blank(value),
                    }
                }
            }
            _ => {}
        }
    }
    blank(&mut json);
    json
}

/// The codes, places and labels in the terminal, and the counts of what it folds and leaves out.
fn outline(stderr: &str) -> Vec<String> {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        let marks = r"^\w+\[[\w-]+\]|^ *(--> .*|= \w+:)|\d+ more like this|^-v shows .*";
        Regex::new(&format!("(?m){marks}|wavesmith (tune|explain) .*")).unwrap()
    });
    MARK.find_iter(stderr).map(|it| it.as_str().to_owned()).collect()
}

#[test]
fn the_other_words_are_other() {
    assert_eq!(
        reword("{k} spills {n} VGPR{n||s}; {a* and }"),
        "{a* NAQ } ;{n||F}itce {n} FCVYYF {k}"
    );
}
