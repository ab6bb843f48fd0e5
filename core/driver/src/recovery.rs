//! What happens after a fault of our own: one more attempt, whole and without our optimisations.
//!
//! Units that do not link may be the module's fault or the cutter's. The second attempt tells which.

use wavesmith_ir::{Code, Diagnostic, Severity, say};

use crate::report::{Reply, is_repeatable};

pub struct Attempt {
    pub reply: Reply,
    /// Whether it linked the units of a module that was cut.
    pub has_linked_units: bool,
}

impl Attempt {
    pub fn needs_another(&self) -> bool {
        self.reply.report.fault().is_some() || self.link_error().is_some()
    }

    /// The reply, given that of an attempt with cautious settings. After a fault of ours it has a
    /// [`Code::Internal`].
    pub fn reconcile(mut self, mut second: Reply) -> Reply {
        let link_error = self.link_error().filter(|_| !second.report.is_refused());
        let fault = self.reply.report.fault().cloned().or_else(|| link_error.map(blame_cutting));
        match (fault, second.report.fault()) {
            (_, Some(_)) => second,
            (None, None) => {
                // If the second was cut short, the refusal is in doubt, and these keep it out of the cache.
                let first = &mut self.reply.report;
                let by_chance = |each: &Diagnostic| {
                    !is_repeatable(std::slice::from_ref(each)) && !first.has(each.code)
                };
                let doubts: Vec<_> =
                    second.report.diagnostics.into_iter().filter(by_chance).collect();
                first.diagnostics.extend(doubts);
                self.reply
            }
            (Some(fault), None) => {
                let note = say::compiled_again();
                let diagnostics = &mut second.report.diagnostics;
                let after_errors = diagnostics.partition_point(Diagnostic::is_error);
                diagnostics.insert(
                    after_errors,
                    Diagnostic { severity: Severity::Warning, ..fault }.note(note),
                );
                second
            }
        }
    }

    fn link_error(&self) -> Option<&Diagnostic> {
        let error = self.reply.report.diagnostics.iter().find(|each| each.is_error())?;
        let is_links =
            matches!(error.code, Code::Link | Code::UndefinedSymbol | Code::KernelNotExported);
        (self.has_linked_units && is_links).then_some(error)
    }
}

fn blame_cutting(error: &Diagnostic) -> Diagnostic {
    Diagnostic::error(Code::Internal, say::units_do_not_link(&error.message))
}
