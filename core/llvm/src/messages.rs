//! Turns what LLVM says into diagnostics.

use wavesmith_ir::{
    Code, Diagnostic, Location, Phrase, Severity, diagnostic::excerpt, phrase::Subject, say,
};

use crate::api::{Context, Module};

/// The errors and warnings that LLVM has reported since the last call, without repeats.
pub fn take(context: &Context) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (severity, text) in context.take_messages() {
        let diagnostic = translate(severity, &text);
        if !diagnostics.contains(&diagnostic) {
            diagnostics.push(diagnostic);
        }
    }
    diagnostics
}

/// The C API does not say which function a warning is about. If it quotes the name of one, it is that.
pub fn with_function(mut diagnostic: Diagnostic, module: &Module) -> Diagnostic {
    if diagnostic.function.is_none() && !diagnostic.is_error() {
        let is_defined =
            |name: &&str| module.function(name.as_bytes()).is_some_and(|it| !it.is_declaration());
        let mut said = String::new();
        diagnostic.message.visit(&mut |subject| {
            if let Subject::Quote(text) = subject {
                said += text;
            }
        });
        let quoted = said.split('\'').skip(1).step_by(2);
        if let [name] = quoted.filter(is_defined).collect::<Vec<_>>()[..] {
            diagnostic.function = Some(name.to_owned());
        }
    }
    diagnostic
}

/// A fault of Wavesmith's own, of which LLVM has complained.
pub fn ours(what: Phrase, complaint: &str) -> Diagnostic {
    Diagnostic::error(Code::Internal, say::fault(what, complaint))
}

fn translate(severity: Severity, text: &str) -> Diagnostic {
    let text = excerpt(text.trim().trim_start_matches("<unknown>:0:0: "));
    if text.contains("Could not find include file") || text.contains("Could not find incbin file") {
        let message = say::assembly_reads_file(&text);
        return Diagnostic::new(severity, Code::FileAccess, message);
    }
    match place_of(&text) {
        Some((location, rest)) => {
            Diagnostic::new(severity, Code::Llvm, phrase(rest)).at(Some(location))
        }
        None => Diagnostic::new(severity, Code::Llvm, phrase(&text)),
    }
}

/// The C API does not give a warning's kind either. Clang's group for this one is `-Wpass-failed`.
fn phrase(text: &str) -> Phrase {
    if text.contains("loop not ") { say::loop_not_transformed(text) } else { say::llvm_says(text) }
}

/// The C API gives a message's place only as the `FILE:LINE:COLUMN: ` that it starts with.
fn place_of(text: &str) -> Option<(Location, &str)> {
    let (place, rest) = text.split_once(": ")?;
    let (place, column) = place.rsplit_once(':')?;
    let (file, line) = place.rsplit_once(':')?;
    // The assembler's own buffer is called `<inline asm>`.
    let file = Some(file).filter(|file| !file.starts_with('<'))?;
    Some((Location::new(file, line.parse().ok()?, column.parse().ok()?), rest))
}
