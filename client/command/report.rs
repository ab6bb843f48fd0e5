//! What `compile` and `analyze` both do with a report.

use wavesmith_client::{proto::Report, report_json};

use crate::{
    arguments::Job,
    exit::{Failure, Outcome},
    input,
    output::{self, Destination},
    render,
};

pub fn destination(job: &Job) -> Result<Option<Destination>, Failure> {
    job.report.as_deref().map(|path| Destination::new(path, input::paths(job))).transpose()
}

/// Prints the diagnostics and writes the JSON.
pub fn deliver(job: &Job, report: &Report, json: Option<&Destination>) -> Result<Outcome, Failure> {
    let module = input::name(&job.file);
    for diagnostic in &report.diagnostics {
        if job.remarks || diagnostic.severity != "remark" {
            output::print_error(&render::diagnostic(diagnostic, &module));
        }
    }
    if let Some(json) = json {
        json.write(report_json(report).as_bytes())?;
    }
    Ok(if report.refused { Outcome::Refused } else { Outcome::Done })
}
