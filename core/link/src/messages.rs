//! Turns lld's messages into diagnostics that speak of the user's module, not of our archive.

use wavesmith_ir::diagnostic::any_error;
use wavesmith_ir::{Code, Diagnostic, Severity, say};

use crate::archive::MEMBER_NAME;
use crate::lld::{ARCHIVE_PATH, Run};

/// Holds an error whenever the run has no output.
pub fn diagnostics(run: &Run) -> Vec<Diagnostic> {
    let messages = run.messages.iter().filter(|message| !message.trim().is_empty());
    let mut diagnostics: Vec<_> = messages.map(|message| diagnostic(message)).collect();
    if let Err(status) = run.output
        && !any_error(&diagnostics)
    {
        diagnostics.push(Diagnostic::error(Code::Link, say::lld_crashed(status.to_string())));
    }
    diagnostics
}

pub fn undefined(symbol: &str) -> Diagnostic {
    let error = Diagnostic::error(Code::UndefinedSymbol, say::undefined_symbol(symbol));
    if ["__ocml_", "__ockl_", "__oclc_"].iter().any(|prefix| symbol.starts_with(prefix)) {
        error.note(say::pass_device_libraries())
    } else if symbol == "__printf_alloc" {
        error.note(say::link_opencl_library())
    } else {
        error
    }
}

/// A message is `ld.lld: SEVERITY: TEXT`, with details on lines that start with `>>>`.
fn diagnostic(message: &str) -> Diagnostic {
    let message = message.strip_suffix('\n').unwrap_or(message);
    let message = message.trim_start().trim_start_matches("ld.lld: ");
    let (severity, message) = match message.strip_prefix("error: ") {
        Some(message) => (Severity::Error, message),
        None => (Severity::Warning, message.trim_start_matches("warning: ")),
    };
    let (text, details) = message.split_once("\n>>> ").unwrap_or((message, ""));

    let undefined_symbol =
        ["", "hidden ", "protected ", "internal "].iter().find_map(|visibility| {
            text.strip_prefix("undefined ")?.strip_prefix(visibility)?.strip_prefix("symbol: ")
        });
    let mut diagnostic = match undefined_symbol {
        Some(symbol) => undefined(symbol),
        None => {
            let text = text.trim_end_matches(" (use --error-limit=0 to see all errors)");
            Diagnostic::new(severity, Code::Link, say::lld_says(without_paths(text)))
        }
    };
    let details = details.split("\n>>> ").map(|line| without_paths(line.trim()));
    let mut notes: Vec<_> = details.filter(|line| !line.is_empty()).collect();
    notes.dedup();
    diagnostic.notes.splice(0..0, notes.into_iter().map(say::lld_says));
    diagnostic
}

fn without_paths(text: &str) -> String {
    text.replace(&format!(" in archive {ARCHIVE_PATH}"), "")
        .replace(&format!("{ARCHIVE_PATH}({MEMBER_NAME})"), MEMBER_NAME)
        .replace(&format!("{MEMBER_NAME}:("), "the module (")
        .replace(MEMBER_NAME, "the module")
        .replace(ARCHIVE_PATH, "the linker's input")
}
