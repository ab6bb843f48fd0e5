//! What `compile` and `analyze` both do with a report.

use wavesmith_client::{
    proto::{Diagnostic, Report},
    report_json,
};

use crate::{
    arguments::Job,
    exit::{Failure, Outcome},
    output::{self, Destination},
    render,
};

/// Prints the diagnostics and writes the JSON.
pub fn deliver(
    job: &Job,
    module: &str,
    report: &Report,
    json: Option<&Destination>,
) -> Result<Outcome, Failure> {
    report.diagnostics.iter().for_each(|diagnostic| print(job, module, diagnostic));
    if let Some(json) = json {
        json.write(report_json(report).as_bytes())?;
    }
    Ok(if report.refused { Outcome::Refused } else { Outcome::Done })
}

/// Prints each target's diagnostics, leaving out those that [`deliver`] has printed.
pub fn print_target_diagnostics(job: &Job, module: &str, report: &Report) {
    for verdict in &report.targets {
        for diagnostic in &verdict.diagnostics {
            if !report.diagnostics.contains(diagnostic) {
                let mut diagnostic = diagnostic.clone();
                diagnostic.notes.push(format!("for the target {}", verdict.target));
                print(job, module, &diagnostic);
            }
        }
    }
}

pub fn print(job: &Job, module: &str, diagnostic: &Diagnostic) {
    if job.remarks || diagnostic.severity != "remark" {
        output::print_error(&render::diagnostic(diagnostic, module));
    }
}
