//! What `compile` and `analyze` both do with a report.

use std::path::PathBuf;

use wavesmith_client::{proto::Report, report_json};

use crate::{
    arguments::Job,
    exit::{Failure, Outcome},
    html::{self, Page},
    output::{Destination, Inputs},
    printer::Printer,
    sarif,
};

/// Where each form of the report goes, if it is asked for.
#[derive(Default)]
pub struct Reports {
    pub json: Option<Destination>,
    pub page: Option<Page>,
    sarif: Option<Destination>,
}

impl Reports {
    pub fn new(
        job: &Job,
        html: Option<&html::Arguments>,
        inputs: &Inputs<'_>,
    ) -> Result<Self, Failure> {
        let destination = |path: &Option<PathBuf>| {
            path.as_deref().map(|path| inputs.destination(path)).transpose()
        };
        let (json, sarif) = (destination(&job.report)?, destination(&job.sarif)?);
        let page = html.map(|html| html.page(inputs, json.as_ref(), job)).transpose()?.flatten();
        let reports = Self { json, page, sarif: None };
        let is_shared =
            |to: &Destination| Some(to) == sarif.as_ref() && !matches!(to, Destination::InPlace(_));
        if let Some((what, _)) = reports.destinations().find(|(_, to)| is_shared(to)) {
            return Err(Failure::Usage(format!("the SARIF log and {what} cannot go to one place")));
        }
        Ok(Self { sarif, ..reports })
    }

    /// Each with what a message calls it.
    pub fn destinations(&self) -> impl Iterator<Item = (&'static str, &Destination)> {
        let all = [
            ("the report", self.json.as_ref()),
            ("the page", self.page.as_ref().map(|page| &page.destination)),
            ("the SARIF log", self.sarif.as_ref()),
        ];
        all.into_iter().filter_map(|(what, destination)| Some((what, destination?)))
    }

    pub fn use_stdout(&self) -> bool {
        self.destinations().any(|(_, destination)| *destination == Destination::Stdout)
    }

    /// `reports` has each module's name with its report.
    pub fn write_sarif<'a>(
        &self,
        job: &Job,
        reports: impl IntoIterator<Item = (&'a str, &'a Report)>,
    ) -> Result<(), Failure> {
        let Some(destination) = &self.sarif else { return Ok(()) };
        destination.write(sarif::log(reports, &job.source_root, job.flags()).as_bytes())
    }
}

/// Prints the diagnostics and writes the reports.
pub fn deliver(
    job: &Job,
    module: &str,
    report: &Report,
    reports: &Reports,
) -> Result<Outcome, Failure> {
    Printer::new(job, module, report).print(job, report);
    if let Some(json) = &reports.json {
        json.write(report_json(report).as_bytes())?;
    }
    reports.write_sarif(job, [(module, report)])?;
    Ok(if report.refused { Outcome::Refused } else { Outcome::Done })
}
