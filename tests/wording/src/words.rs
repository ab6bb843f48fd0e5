//! Other words for a text.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// What a message names stays, so a test may look for it.
const NAMES: [&str; 9] = [
    // Code, and a key in quotes.
    r#"`[^`]*`|\\"\w+\\""#,
    // An escape.
    r"\\(?:u\{\w+\}|x\w\w|.)",
    // A hole of `format!`. Of one in the catalogue just the role, since words may follow.
    r"\{\w*(?::[^}]*)?\}|\{\w+",
    // A tag of HTML.
    r"</?[a-z!][^>]*>",
    // The labels of a diagnostic's lines.
    r"(?:error|warning|remark|cause|note|help)[:\[]|^cause$",
    // Programs, and the layers of the sandbox.
    r"(?:[wW]avesmith[\w-]*|clang|seccomp|Landlock)\b",
    // A flag, a symbol or a section, then any other name with a sign or a digit in it.
    r"(?:\B[-.]+|[%@$&\#/])\w[\w-]*",
    r"\w+(?:[-./:=]+\w+)+[/=(]?|\w+(?:[/=(]|://)|unix:|\w*[\d_]\w*",
    // LLVM, VGPRs, OpenCL, and the B of a size.
    r"\w+[A-Z]\w*|[A-Z]\b",
];

static PIECE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("{}|(?<word>[a-zA-Z]+)", NAMES.join("|"))).unwrap());

/// Every letter of every word becomes another, so the text keeps its length.
pub fn reword(text: &str) -> String {
    let change = |letter: u8| match letter {
        b'a'..=b'z' => char::from((letter - b'a' + 13) % 26 + b'A'),
        _ => char::from((letter - b'A' + 13) % 26 + b'a'),
    };
    let piece = |piece: &Captures| match piece.name("word") {
        Some(word) => word.as_str().bytes().map(change).collect(),
        None => piece[0].to_owned(),
    };
    PIECE.replace_all(text, piece).into_owned()
}

/// A template with its words and subjects in the opposite order. A command has to come last.
pub fn backwards(template: &str) -> String {
    static RUN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:\{[^}]*\}|`[^`]*`|[^ ])+| ").unwrap());
    let (words, command) = template.split_at(template.find("{command}").unwrap_or(template.len()));
    let runs: Vec<_> = RUN.find_iter(words).map(|run| run.as_str()).collect();
    runs.into_iter().rev().chain([command]).collect()
}

/// Without the escapes that continue a literal on the next line.
pub fn on_one_line(text: &str) -> String {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\\n\s*").unwrap());
    BREAK.replace_all(text, "").into_owned()
}
