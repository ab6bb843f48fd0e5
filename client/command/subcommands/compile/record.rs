//! What became of each task, and the report on them all.

use serde_json::{Value, json};
use wavesmith_client::{
    proto::{Diagnostic, Report, Stats},
    report_value,
};

use super::plan::{Plan, Task};
use crate::{
    exit::{Failure, Outcome},
    input,
};

#[derive(Default)]
pub struct Record {
    pub outcome: Outcome,
    pub report: Report,
    /// A bundle is written only if all its tasks succeed.
    pub written: bool,
}

impl Record {
    pub fn fail(&mut self, failure: &Failure) {
        self.outcome = failure.outcome();
        self.report.refused = true;
        self.report.stats.get_or_insert_default();
        self.report.retryable = matches!(failure, Failure::Server(error) if error.is_retryable());
        let diagnostic = Diagnostic {
            severity: "error".to_owned(),
            code: "not-done".to_owned(),
            message: failure.to_string(),
            ..Diagnostic::default()
        };
        self.report.diagnostics.insert(0, diagnostic);
    }
}

impl Task<'_> {
    pub fn label(&self) -> String {
        let gpu = if self.gpu.is_empty() { "no GPU" } else { self.gpu };
        format!("while compiling {} for {gpu}", input::name(self.file))
    }

    /// The diagnostic, fit to stand among those of other tasks.
    pub fn labelled(&self, diagnostic: &Diagnostic) -> Diagnostic {
        let mut diagnostic = diagnostic.clone();
        diagnostic.notes.push(self.label());
        diagnostic
    }
}

pub fn json(plan: &Plan<'_>, records: &[Record]) -> String {
    let mut all = Report::default();
    let mut sum = Stats { cached: true, ..Stats::default() };
    let mut jobs = Vec::new();
    for (task, Record { outcome, report, written }) in plan.tasks.iter().zip(records) {
        all.refused |= report.refused;
        all.diagnostics.extend(report.diagnostics.iter().map(|each| task.labelled(each)));
        all.kernels.extend_from_slice(&report.kernels);
        let stats = report.stats.unwrap_or_default();
        sum.units_total += stats.units_total;
        sum.units_compiled += stats.units_compiled;
        sum.functions_total += stats.functions_total;
        sum.functions_analyzed += stats.functions_analyzed;
        sum.cached &= stats.cached;
        jobs.push(json!({
            "file": input::name(task.file),
            "gpu": task.gpu,
            "output": written.then(|| plan.products[task.product].path.to_string_lossy()),
            "report": report_value(report),
            "status": *outcome as u8,
        }));
    }
    all.stats = Some(sum);
    all.diagnostics.sort_by_key(|each| (each.severity != "error", each.severity != "warning"));

    let mut all = report_value(&all);
    let json = json!({
        "diagnostics": all["diagnostics"].take(),
        "jobs": Value::Array(jobs),
        "kernels": all["kernels"].take(),
        "refused": all["refused"].take(),
        "stats": all["stats"].take(),
    });
    format!("{json:#}\n")
}
