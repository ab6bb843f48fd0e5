//! Turns what LLVM says into diagnostics.

use wavesmith_ir::{Code, Diagnostic, Severity, diagnostic::excerpt};

use crate::api::Context;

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

/// A fault of Wavesmith's own, of which LLVM has complained.
pub fn ours(what: &str, complaint: &str) -> Diagnostic {
    Diagnostic::error(Code::Internal, format!("{what}: {}", excerpt(complaint)))
}

fn translate(severity: Severity, text: &str) -> Diagnostic {
    let text = excerpt(text.trim().trim_start_matches("<unknown>:0:0: "));
    if text.contains("Could not find include file") || text.contains("Could not find incbin file") {
        let message = format!("assembly cannot read files with .include or .incbin: {text}");
        return Diagnostic::new(severity, Code::FileAccess, message);
    }
    Diagnostic::new(severity, Code::Llvm, text)
}
