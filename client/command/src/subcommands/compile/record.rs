//! What became of each task, and the report on them all.

use wavesmith_client::phrases::word;
use wavesmith_client::proto::{Diagnostic, Report};
use wavesmith_ir::say;

use super::plan::{Plan, Task};
use crate::{
    exit::{Failure, Outcome},
    input,
    jobs::{self, Job},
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
        let diagnostic = Diagnostic::error("not-done", &say::not_done(failure.to_string()));
        self.report.diagnostics.insert(0, diagnostic);
    }
}

impl Task<'_> {
    pub fn label(&self) -> String {
        word(&jobs::label(&input::name(self.file), self.gpu), Default::default()).0
    }
}

pub fn into_jobs(plan: &Plan<'_>, records: Vec<Record>) -> Vec<Job> {
    let job = |(task, Record { outcome, report, written }): (&Task<'_>, _)| Job {
        file: Some(input::name(task.file)),
        gpu: task.gpu.to_owned(),
        output: written.then(|| plan.products[task.product].path.to_string_lossy().into()),
        output_digest: None,
        status: outcome as u8,
        report,
    };
    plan.tasks.iter().zip(records).map(job).collect()
}
