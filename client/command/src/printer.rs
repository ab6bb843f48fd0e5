//! Choosing the diagnostics to show, and giving each its source line and its colour.

use std::path::{Path, PathBuf};

use wavesmith_client::proto::{Diagnostic, Report};

use crate::{
    arguments::Job,
    output,
    render::{self, Fold, Names, Prose, Setting},
    sources::Sources,
};

/// Shows the diagnostics of one module.
pub struct Printer<'a> {
    module: &'a str,
    prose: Prose,
    sources: Sources,
    /// Whether a note gives the symbol behind each demangled name.
    symbols: bool,
}

/// One diagnostic as text, where there is no report to go with it.
pub fn text(diagnostic: &Diagnostic, module: &str) -> String {
    Printer::with(module, Prose::new(module, Names::default()), &[]).text(diagnostic, None)
}

/// All of a report's, where there is no job to go with it.
pub fn texts(report: &Report, module: &str) -> String {
    let mut printer = Printer::with(module, Prose::new(module, Names::of(report)), &[]);
    report.diagnostics.iter().map(|diagnostic| printer.text(diagnostic, None)).collect()
}

impl<'a> Printer<'a> {
    pub fn new(job: &Job, module: &'a str, report: &Report) -> Self {
        let prose = Prose::new(module, Names::of(report)).with_flags(job.flags());
        Self { symbols: job.remarks, ..Self::with(module, prose, &job.source_root) }
    }

    fn with(module: &'a str, prose: Prose, roots: &[PathBuf]) -> Self {
        Self { module, prose, sources: Sources::new(Path::new(module), roots), symbols: false }
    }

    /// Prints errors and warnings, and with `-v` all else. `note` says which job they are of.
    pub fn print_plainly<'d>(
        &mut self,
        job: &Job,
        diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
        note: Option<&str>,
    ) {
        for diagnostic in
            diagnostics.into_iter().filter(|each| job.remarks || each.severity != "remark")
        {
            output::print_error(&self.text(diagnostic, note.map(render::escape::name)));
        }
    }

    /// Prints errors and warnings, then the top findings, and says what was left out.
    pub fn print(&mut self, job: &Job, report: &Report) {
        let all = &report.diagnostics;
        self.print_plainly(job, all, None);
        for verdict in &report.targets {
            let others = verdict.diagnostics.iter().filter(|each| !all.contains(each));
            self.print_plainly(job, others, Some(&format!("for the target {}", verdict.target)));
        }
        if job.quiet || job.remarks {
            return;
        }
        // Errors come first, and how fast a module would be that does not compile matters little.
        let folds = if report.refused { Vec::new() } else { render::top_findings(all) };
        for fold in &folds {
            output::print_error(&self.text(fold.heaviest, fold.note(&self.prose)));
        }
        let graver = all.iter().find(|each| each.severity != "remark");
        if let Some(first) = graver.or(folds.first().map(|fold| fold.heaviest)) {
            let remarks = all.iter().filter(|each| each.severity == "remark").count();
            let findings = all.iter().filter(|each| render::is_finding(each)).count();
            let footer = render::footer(findings - folds.len(), remarks - findings, &first.code);
            if let Some(hint) = self.hint(report, &folds) {
                output::print_error(hint);
            }
            output::print_error(&(footer + if report.refused { "" } else { "\n" }));
        }
    }

    /// What would let the findings show their source.
    fn hint(&mut self, report: &Report, folds: &[Fold<'_>]) -> Option<&'static str> {
        let places: Vec<_> = folds.iter().flat_map(|fold| &fold.heaviest.location).collect();
        if places.is_empty() && !folds.is_empty() && ["hip", "opencl"].contains(&&*report.language)
        {
            return Some("Compile with -g, and findings name the source's lines and variables.\n");
        }
        let is_unread = places.iter().any(|it| it.library() && self.sources.path(it).is_none());
        is_unread.then_some("Give a library's folder as --source-root, and its lines are quoted.\n")
    }

    fn text(&mut self, diagnostic: &Diagnostic, note: Option<String>) -> String {
        let mut notes = if self.symbols { self.symbols(diagnostic) } else { Vec::new() };
        notes.extend(note);
        let changed = diagnostic.location.iter().filter(|it| self.sources.has_changed(it));
        notes.extend(changed.map(|it| {
            format!("{} has changed since it was compiled", render::escape::name(&it.file))
        }));
        let context =
            &self.sources.excerpt(diagnostic.location.as_ref(), Prose::places(diagnostic));
        let line = diagnostic.location.as_ref().and_then(|location| {
            let line = self.sources.line(location)?;
            // The module may be in UTF-16, so its line must be the one that the parser quotes.
            let is_quoted =
                || render::quoted_line(diagnostic).is_some_and(|it| line.trim().starts_with(it));
            (!location.file.is_empty() || is_quoted()).then_some(line)
        });
        let (module, prose, colour) = (self.module, &self.prose, output::has_colour());
        render::annotated(
            diagnostic,
            Setting { module, prose, line, context, notes: &notes, colour },
        )
    }

    fn symbols(&self, diagnostic: &Diagnostic) -> Vec<String> {
        let mut names = vec![diagnostic.function.as_str()];
        for name in Prose::symbols(diagnostic) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let mangled = names.into_iter().filter(|name| render::bare_name(name) != *name);
        let note = |name| format!("{} is {}", self.prose.quoted(name), render::escape::name(name));
        mangled.map(note).collect()
    }
}
