//! Two reports side by side, for CI.

mod compare;
mod show;

use std::path::{Path, PathBuf};

use clap::Args;
use wavesmith_client::proto::Report;

use crate::{
    exit::{Failure, Outcome},
    input,
    jobs::{self, Job},
    output::{self, Destination},
    printer, sarif,
};

pub const OCCUPANCY_LOST: &str = "occupancy-lost";
pub const NEW_SPILL: &str = "new-spill";

#[derive(Debug, Args)]
#[command(after_help = "Exit status: 0 nothing lost, 1 a kernel loses occupancy or starts to \
                        spill, or NEW is refused, 2 a file is no report of a compile, or they share no target.")]
pub struct Arguments {
    /// What `compile --report` wrote before the change; - is standard input
    #[arg(value_name = "OLD.json")]
    old: PathBuf,
    /// What it wrote after
    #[arg(value_name = "NEW.json")]
    new: PathBuf,
    /// Write the failures as SARIF; - is standard output
    #[arg(long, value_name = "OUT.sarif")]
    sarif: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<Outcome, Failure> {
    let Arguments { old: old_path, new: new_path, sarif } = &arguments;
    if input::is_dash(old_path) && input::is_dash(new_path) {
        return Err(Failure::Usage("standard input can be read only once".to_owned()));
    }
    let inputs = [old_path.as_path(), new_path];
    let sarif = sarif.as_deref().map(|path| Destination::new(path, inputs)).transpose()?;
    let (old, new) = (read(old_path)?, read(new_path)?);
    // A gate that compares nothing must not pass.
    let is_refused = old.iter().chain(&new).any(|job| job.report.refused);
    let has_target = |job: &Job| old.iter().any(|it| it.report.target == job.report.target);
    if !is_refused && !new.iter().any(has_target) {
        return Err(Failure::Usage("the two reports have no target in common".to_owned()));
    }
    let changes = compare::changes(&old, &new);

    // Each of the new jobs as a report of its failures alone.
    let new_name = input::name(new_path);
    let mut failures = Vec::new();
    for (index, job) in new.iter().enumerate() {
        let errors = job.report.diagnostics.iter().filter(|each| each.severity == "error");
        let own = changes.iter().filter(|change| change.new_job == Some(index));
        let diagnostics = errors.cloned().chain(own.flat_map(show::failures)).collect();
        let (target, kernels) = (job.report.target.clone(), job.report.kernels.clone());
        let report = Report { diagnostics, target, kernels, ..Report::default() };
        failures.push((job.file.as_deref().unwrap_or(&new_name), report));
    }
    for (module, report) in &failures {
        output::print_error(&printer::texts(report, module));
    }
    output::print_error(&show::warnings(&old, &new, &changes));
    if let Some(destination) = &sarif {
        let reports = failures.iter().map(|(module, report)| (*module, report));
        destination.write(sarif::log(reports, &[], &[]).as_bytes())?;
    }
    if sarif != Some(Destination::Stdout) {
        output::print(&show::summary(&new, &changes))?;
    }
    let has_failed = new.iter().any(|job| job.report.refused)
        || changes.iter().any(|change| change.verdict() == compare::Verdict::Regressed);
    Ok(if has_failed { Outcome::Refused } else { Outcome::Done })
}

fn read(path: &Path) -> Result<Vec<Job>, Failure> {
    let jobs = jobs::read(path)?;
    if jobs.iter().all(|job| !job.report.refused && job.report.kernels.is_empty()) {
        return Err(Failure::Usage(format!(
            "{:?} has no kernels to compare: `analyze` generates no code, so use the report of a \
             `compile` to a code object",
            input::name(path)
        )));
    }
    Ok(jobs)
}
