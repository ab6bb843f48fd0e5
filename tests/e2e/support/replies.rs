//! Assertions on replies.

use wavesmith_client::{Compiled, proto::Diagnostic};

pub trait Reply: Sized {
    /// Asserts that the module was compiled.
    fn accepted(self) -> Self;
    /// Asserts that the module was refused with an error of this code, and returns that error.
    fn refused(&self, code: &str) -> &Diagnostic;
    fn is_cached(&self) -> bool;
    fn kernel_names(&self) -> Vec<&str>;
    /// The output, as text.
    fn text(&self) -> &str;
    /// Every diagnostic with its notes, one to a line.
    fn messages(&self) -> String;
}

impl Reply for Compiled {
    #[track_caller]
    fn accepted(self) -> Self {
        assert!(!self.report.refused, "refused for {}:\n{}", self.report.target, self.messages());
        assert!(!self.output.is_empty());
        self
    }

    #[track_caller]
    fn refused(&self, code: &str) -> &Diagnostic {
        let mut diagnostics = self.report.diagnostics.iter();
        let Some(error) = diagnostics.find(|each| each.severity == "error" && each.code == code)
        else {
            panic!("expected error[{code}], but got:\n{}", self.messages())
        };
        assert!(self.report.refused && self.output.is_empty());
        error
    }

    fn is_cached(&self) -> bool {
        self.report.stats.is_some_and(|stats| stats.cached)
    }

    fn kernel_names(&self) -> Vec<&str> {
        self.report.kernels.iter().map(|kernel| kernel.name.as_str()).collect()
    }

    #[track_caller]
    fn text(&self) -> &str {
        std::str::from_utf8(&self.output).expect("the output should be text")
    }

    fn messages(&self) -> String {
        let lines = |each: &Diagnostic| {
            let notes = each.notes.iter().map(|note| format!("  note: {note}\n"));
            format!("{}[{}]: {}\n", each.severity, each.code, each.message)
                + &notes.collect::<String>()
        };
        self.report.diagnostics.iter().map(lines).collect()
    }
}
