//! `wavesmith report`: the reports that the launcher has left in a build folder, as one.

use std::{
    env,
    path::{Path, PathBuf},
};

use clap::Args;
use walkdir::WalkDir;

use crate::{
    arguments::folder,
    exit::{Failure, Outcome},
    html,
    jobs::{self, Job},
    output::{self, Destination},
    render, sarif,
};

#[derive(Debug, Args)]
pub struct Arguments {
    /// A folder that was built with WAVESMITH_REPORTS=1, or one report
    #[arg(required = true, value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Write them as one JSON report, which `diff` takes; - is standard output
    #[arg(long, value_name = "OUT.json")]
    report: Option<PathBuf>,
    /// Write their warnings and findings as SARIF; - is standard output
    #[arg(long, value_name = "OUT.sarif")]
    sarif: Option<PathBuf>,
    /// Write them as one self-contained web page; - is standard output
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
    /// Also look in this folder for the source lines to quote (repeatable)
    #[arg(long, value_name = "FOLDER", value_parser = folder)]
    source_root: Vec<PathBuf>,
    /// List every kernel, and not only the worst
    #[arg(short, long)]
    verbose: bool,
}

pub fn run(arguments: Arguments) -> Result<Outcome, Failure> {
    let paths = find(&arguments.folders)?;
    let (mut all, mut stale) = (Vec::new(), Vec::new());
    for path in &paths {
        let jobs = jobs::read(path)?;
        if is_stale(path, &jobs) {
            stale.extend(output_of(path));
        }
        all.extend(jobs.into_iter().map(|job| with_relative_file(job, path)));
    }
    // Without them, a `diff` of the rest would pass whatever these files now hold.
    if !stale.is_empty() {
        return Err(Failure::Usage(format!(
            "these have changed since their reports were written: {stale:?}; delete them, and \
             build with WAVESMITH_REPORTS=1 and CCACHE_RECACHE=1"
        )));
    }
    if all.is_empty() {
        let message = "found no report; build through `wavesmith cc` with WAVESMITH_REPORTS=1";
        return Err(Failure::Usage(message.to_owned()));
    }

    type Form = fn(&[Job], &[PathBuf]) -> String;
    let forms: [(_, Form); 3] = [
        (&arguments.report, |all, _| jobs::json(all)),
        (&arguments.sarif, |all, roots| sarif::log(all.iter().map(Job::named), roots, &[])),
        (&arguments.html, html::of_jobs),
    ];
    let mut outputs = Vec::new();
    for (path, form) in forms.into_iter().filter_map(|(path, form)| Some((path.as_ref()?, form))) {
        let destination = Destination::new(path, paths.iter().map(PathBuf::as_path))?;
        if outputs.iter().any(|(other, _)| *other == destination) {
            return Err(Failure::Usage(format!("two reports cannot both go to {path:?}")));
        }
        outputs.push((destination, form));
    }
    outputs.iter().try_for_each(|(destination, form)| {
        destination.write(form(&all, &arguments.source_root).as_bytes())
    })?;
    if outputs.iter().all(|(destination, _)| *destination != Destination::Stdout) {
        output::print(&render::build(all.iter().map(Job::named), arguments.verbose))?;
    }
    Ok(Outcome::Done)
}

/// The report of an output that has since been removed is passed over.
fn find(folders: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let mut paths = Vec::new();
    for folder in folders {
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let entry = entry.map_err(|error| Failure::Usage(error.to_string()))?;
            let is_wanted = entry.depth() == 0 || output_of(entry.path()).is_some_and(Path::exists);
            if is_wanted && !entry.path().is_dir() && !paths.iter().any(|it| it == entry.path()) {
                paths.push(entry.into_path());
            }
        }
    }
    Ok(paths)
}

fn output_of(report: &Path) -> Option<&Path> {
    report.to_str()?.strip_suffix(jobs::SUFFIX).map(Path::new)
}

/// Whether the report is of other code than that which lies beside it.
fn is_stale(report: &Path, jobs: &[Job]) -> bool {
    let then = jobs.first().and_then(|job| job.output_digest.as_ref());
    then.is_some_and(|then| {
        output_of(report).and_then(jobs::digest).is_some_and(|now| now != *then)
    })
}

/// So that the reports of two checkouts name the same files.
fn with_relative_file(mut job: Job, report: &Path) -> Job {
    let file = job.file.as_deref().map_or(report, Path::new);
    let relative = env::current_dir().ok().and_then(|here| file.strip_prefix(here).ok());
    job.file = Some(relative.unwrap_or(file).to_string_lossy().into_owned());
    job
}
