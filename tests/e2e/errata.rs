//! Each erratum is still needed, and its remedy works. `tests/errata/NAME.ll`, and any
//! `NAME.VARIANT.ll`, starts with:
//!
//! ```text
//! ; gpu: gfx942 -O0     the level is 3 unless it is given
//! ; flag: --no-opt      for a fault that the optimiser would take out of so short a module; or
//!                       --global-isel
//! ; engines: 22         those that get this module wrong, if not all of the erratum's do
//! ; wrong: PATTERN      in the assembly or the complaints of a plain engine with the fault, and in
//!                       no other's. They start with "crashed" if it did
//! ; right: PATTERN      in our assembly
//! ; said: KIND          of a phrase in a warning of ours
//! ; refused: KIND       of a phrase in an error of ours
//! ```

use std::{fs, path::PathBuf, process::Command};

use regex::Regex;
use wavesmith_llvm::{ERRATA, Erratum};

use crate::support::{Run, Server, conda_tool, repository};

struct Case {
    path: PathBuf,
    text: String,
    erratum: &'static Erratum,
}

impl Case {
    fn all() -> Vec<Self> {
        let paths =
            fs::read_dir(repository("tests/errata")).unwrap().map(|each| each.unwrap().path());
        let case = |path: PathBuf| {
            let name = path.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
            let erratum = ERRATA.iter().find(|each| each.name == name);
            let erratum = erratum.unwrap_or_else(|| panic!("{path:?} names no erratum"));
            Self { text: fs::read_to_string(&path).unwrap(), path, erratum }
        };
        paths.filter(|path| path.extension().is_some_and(|each| each == "ll")).map(case).collect()
    }

    fn header(&self, key: &str) -> Option<&str> {
        let value = |line| {
            Some(str::strip_prefix(line, "; ")?.strip_prefix(key)?.strip_prefix(':')?.trim())
        };
        self.text.lines().find_map(value)
    }

    fn matches(&self, key: &str, output: &str) -> Option<bool> {
        Some(Regex::new(self.header(key)?).unwrap().is_match(output))
    }

    fn gpu_and_level(&self) -> (&str, &str) {
        let gpu = self.header("gpu").unwrap();
        gpu.split_once(" -O").unwrap_or((gpu, "3"))
    }

    fn is_wrong_under(&self, engine: u32) -> bool {
        let listed = self.header("engines").is_none_or(|list| list.contains(&engine.to_string()));
        listed && self.erratum.engines.contains(&engine)
    }
}

#[test]
fn each_erratum_has_a_case_and_a_row_in_the_manual() {
    let (cases, manual) = (Case::all(), fs::read_to_string(repository("docs/errata.md")).unwrap());
    for Erratum { name, engines, gpus, .. } in ERRATA {
        let own: Vec<_> = cases.iter().filter(|case| case.erratum.name == *name).collect();
        for &engine in *engines {
            assert!(own.iter().any(|case| case.is_wrong_under(engine)), "{name} under {engine}");
        }
        for case in own {
            assert!(gpus(wavesmith_ir::gpu::Gpu::find(case.gpu_and_level().0).unwrap()), "{name}");
        }
        let engines: Vec<_> = engines.iter().map(u32::to_string).collect();
        let row = format!("| `{name}` | {} |", engines.join(", "));
        assert!(manual.contains(&row), "docs/errata.md lacks {row}");
    }
}

mod needs_conda {
    use super::*;

    #[test]
    fn plain_engines_have_just_the_listed_faults() {
        let newest = conda_tool("llvm23/lib/libLLVM.so.23.1");
        check_each(|case, engine| {
            let library = if engine == 23 { &newest } else { &PathBuf::from("libLLVM.so.22.1") };
            let (gpu, level) = case.gpu_and_level();
            // Through a shell, which turns a signal into a status.
            let mut plain = Command::new("sh");
            plain
                .args(["-c", "python3 \"$@\"; exit $?", "sh"])
                .arg(repository("tests/errata/plain.py"));
            let done = plain
                .arg(library)
                .args([gpu, level])
                .args(case.header("flag"))
                .run_with_input(&case.text);
            let ending = if done.status > 128 { "crashed" } else { "" };
            let output =
                format!("{ending}{}{}", done.stderr, String::from_utf8_lossy(&done.stdout));
            match (case.matches("wrong", &output) == Some(true), case.is_wrong_under(engine)) {
                (true, false) => Err(format!("it has the fault, and is not listed:\n{output}")),
                (false, true) => Err(format!("it is mended, so the erratum can go:\n{output}")),
                _ => Ok(()),
            }
        });
    }

    #[test]
    fn the_remedies_hold_under_each_engine() {
        let server = Server::both_engines();
        check_each(|case, engine| {
            let (gpu, level) = case.gpu_and_level();
            let compile = |kind| {
                let flags =
                    format!("compile - --gpu {gpu} -O{level} --llvm {engine} --emit {kind}");
                server
                    .wavesmith(flags.split(' ').chain(case.header("flag")))
                    .run_with_input(&case.text)
            };
            let (assembly, linked) =
                (compile("asm -o -"), compile("hsaco -o /dev/null --report -"));
            let output = String::from_utf8_lossy(&assembly.stdout);
            let said = linked.json()["diagnostics"].to_string();
            let holds = linked.status == i32::from(case.header("refused").is_some())
                && case
                    .header("refused")
                    .or(case.header("said"))
                    .is_none_or(|kind| said.contains(&format!(r#""kind":"{kind}""#)))
                && case.matches("wrong", &output) != Some(true)
                && case.matches("right", &output) != Some(false);
            if holds { Ok(()) } else { Err(format!("{}{output}", linked.stderr)) }
        });
    }

    fn check_each(check: impl Fn(&Case, u32) -> Result<(), String>) {
        let mut failed = Vec::new();
        for case in Case::all() {
            for engine in [22, 23] {
                if let Err(output) = check(&case, engine) {
                    eprintln!("{:?} under LLVM {engine}: {output}", case.path);
                    failed.push((case.path.file_name().unwrap().to_owned(), engine));
                }
            }
        }
        assert!(failed.is_empty(), "{failed:?}");
    }
}
