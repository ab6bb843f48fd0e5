//! Copies of the programs with other words. They are patched, since a second build takes minutes.

use std::{collections::BTreeMap, fs, path::Path, process::Command};

use aho_corasick::{AhoCorasick, MatchKind};
use object::{Object, ObjectSection};
use regex::Regex;
use wavesmith_ir::{language::Language, phrase::kinds};
use wavesmith_wording::Message;

use crate::support::*;

const PROGRAMS: [&str; 4] = [
    env!("CARGO_BIN_EXE_wavesmith"),
    env!("CARGO_BIN_EXE_wavesmithd"),
    env!("CARGO_BIN_EXE_wavesmith-llvm-worker"),
    env!("CARGO_BIN_EXE_wavesmith-link-worker"),
];

/// A shorter run of words could also be a part of a library's syntax.
const SHORTEST: usize = 8;

pub fn install_reworded(folder: &Path) {
    let mut sources = wavesmith_wording::find(&repository("")).unwrap();
    sources.retain(|it| !it.path.starts_with("client/python") && !it.path.starts_with("client/c/"));
    let messages: Vec<_> = sources.iter().flat_map(|source| &source.messages).collect();
    let hole = Regex::new(r"\{[^}]*\}?|\}|\\.").unwrap();
    let all: Vec<_> = messages.iter().map(|message| patches(message, &hole)).collect();
    let patches: BTreeMap<_, _> = all.iter().flatten().cloned().collect();
    let (old, new): (Vec<_>, Vec<_>) = patches.into_iter().unzip();
    let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&old).unwrap();

    let mut was_found = vec![false; old.len()];
    for program in PROGRAMS.map(Path::new) {
        let mut bytes = fs::read(program).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let (start, size) = file.section_by_name(".rodata").unwrap().file_range().unwrap();
        let constants = &mut bytes[start as usize..][..size as usize];
        for found in Vec::from_iter(search.find_iter(&*constants)) {
            was_found[found.pattern()] = true;
            constants[found.range()].copy_from_slice(new[found.pattern()].as_bytes());
        }
        // A file that this process had open for writing could stay so in another test's child.
        let mut write = Command::new("install");
        write.arg("/dev/stdin").arg(folder.join(program.file_name().unwrap()));
        write.run_with_input(bytes).exited(0);
    }

    let is_patched = |text: &String| old.binary_search(text).is_ok_and(|at| was_found[at]);
    for template in kinds().flat_map(|kind| Language::ALL.map(|it| kind.template(it))) {
        let is_syntax = template.starts_with("wavesmith tune");
        let has_words = wavesmith_wording::reword(template) != template;
        assert!(is_syntax || !has_words || is_patched(&format!("⟦{template}⟧")), "{template}");
    }
    let patched = all.iter().filter(|own| own.iter().any(|(text, _)| is_patched(text))).count();
    println!("{patched} of {} messages are reworded", all.len());
    assert!(patched * 4 > all.len() * 3, "only {patched} of {} messages changed", all.len());
}

/// What a program's file holds of a message, each with its other words.
fn patches(message: &Message, hole: &Regex) -> Vec<(String, String)> {
    let Message { text, reworded, .. } = message;
    if message.is_template {
        let plain =
            |text: &str| text.replace("\\\"", "\"").replace(r"\n", "\n").replace(r"\\", r"\");
        let marked = |text: &str| format!("⟦{}⟧", plain(text));
        return vec![(marked(text), marked(reworded))];
    }
    // The compiler keeps the runs between the holes, and clap drops a comment's full stop.
    let runs = |text| hole.split(text).map(|run| run.trim().trim_end_matches('.').to_owned());
    let is_safe = |run: &str| run.len() >= SHORTEST && run.contains(' ');
    runs(text).zip(runs(reworded)).filter(|(old, new)| is_safe(old) && old != new).collect()
}
