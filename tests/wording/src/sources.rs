//! Which files can hold messages, and what in them only looks like one.

use std::{path::Path, sync::LazyLock};

use anyhow::Result;
use regex::Regex;
use walkdir::WalkDir;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Rust,
    /// Rust that lays out text for people, in which even a lone word is a message.
    Renderer,
    /// Rust whose literals are the templates of phrases.
    Catalogue,
    Python,
    JavaScript,
    /// The page of the manual that `wavesmith explain` quotes.
    Explanations,
    /// The page whose table of faults `wavesmith doctor` quotes.
    Faults,
}

const PRODUCT: [&str; 4] = ["client", "core", "proto", "server"];

const PAGES: [(&str, Form); 2] =
    [("docs/diagnostics.md", Form::Explanations), ("docs/engines.md", Form::Faults)];

const WRITERS_OF_IR: [&str; 3] =
    ["core/llvm/src/errata/", "core/passes/src/legality/trial.rs", "core/units/src/text/"];

const RENDERERS: [&str; 4] = [
    "client/command/src/render/",
    "client/command/src/subcommands/diff/show.rs",
    "client/command/src/subcommands/doctor.rs",
    "client/command/src/subcommands/tune/text.rs",
];

pub fn list(repository: &Path) -> Result<Vec<(String, Form)>> {
    let mut files = Vec::from(PAGES.map(|(page, form)| (page.to_owned(), form)));
    for folder in PRODUCT {
        for entry in WalkDir::new(repository.join(folder)).sort_by_file_name() {
            let path = entry?.path().strip_prefix(repository)?.display().to_string();
            files.extend(form(&path).map(|form| (path, form)));
        }
    }
    Ok(files)
}

fn form(path: &str) -> Option<Form> {
    let is_in = |places: &[&str]| places.iter().any(|place| path.starts_with(place));
    let is_shipped = path.contains("/src/") || path.contains("/programs/");
    if !is_shipped || path.ends_with("/tests.rs") || is_in(&WRITERS_OF_IR) {
        return None;
    }
    Some(match path.rsplit_once('.')?.1 {
        "rs" if is_in(&["core/ir/src/phrase/catalogue/"]) => Form::Catalogue,
        "rs" if is_in(&RENDERERS) => Form::Renderer,
        "rs" => Form::Rust,
        "py" => Form::Python,
        "js" => Form::JavaScript,
        _ => return None,
    })
}

/// Whether a text is written for a program, although it has words.
pub fn is_syntax(text: &str) -> bool {
    static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            // IR and assembly.
            r"^(define|target (triple|datalayout)) |^cc \{|^ret $|^Dwarf Version$",
            r#"^!DIFile|^", directory: |^; Occupancy: "#,
            // HTTP, a shell, JavaScript, HTML, CSS and Python's types.
            r"^Bearer |^wavesmith tune \{|use strict|^<iframe |^width: |^\w+ \| ",
            // Lists of clang's flags and of files' extensions.
            r"^\s*-cc1 |^c cc ",
        ];
        Regex::new(&patterns.join("|")).unwrap()
    });
    SYNTAX.is_match(text)
}
