//! `--html`: the report as one page that needs nothing but a browser.
//!
//! The page is the report's JSON and a script that draws it. Nothing from the module is ever
//! written as markup, here or in the script.

mod legality;
mod pack;
mod page;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use clap::Args;
use serde_json::{Value, json};
use wavesmith_client::{
    Client, Request,
    proto::{Diagnostic, Report},
    report_value,
};
use wavesmith_ir::gpu::Gpu;

use self::pack::{Position, Table};
use crate::{
    arguments,
    exit::Failure,
    jobs::Job,
    output::{Destination, Inputs},
    progress,
    render::{Names, Prose, adds_work_group, names::demangled, with_flags},
    sources::Sources,
};

/// One GPU of each generation that ROCm runs on.
const GPUS: &str = "gfx906,gfx908,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1201";

/// The room for a function's name in a sentence, and in a row or a box of a graph.
const BRIEF_WIDTH: usize = 72;
const TIGHT_WIDTH: usize = 40;

#[derive(Debug, Args)]
#[group(id = "page")]
pub struct Arguments {
    /// Write the report as one self-contained web page, on refusal too; - is standard output
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
    /// The other GPUs of the page's legality matrix; an empty list checks none
    #[arg(long, value_name = "TARGETS", requires = "html", default_value = GPUS)]
    html_gpus: String,
}

impl Arguments {
    /// The page that was asked for, if any. `report` is where the JSON goes.
    pub fn page(
        &self,
        inputs: &Inputs,
        report: Option<&Destination>,
        job: &arguments::Job,
    ) -> Result<Option<Page>, Failure> {
        let Some(path) = &self.html else { return Ok(None) };
        let destination = inputs.destination(path)?;
        if report == Some(&destination) && !matches!(destination, Destination::InPlace(_)) {
            let message = format!("the page and the report cannot both go to {path:?}");
            return Err(Failure::Usage(message));
        }
        let gpus = self.html_gpus.split(',').map(str::trim).filter(|gpu| !gpu.is_empty());
        let gpus = gpus.map(str::to_owned).collect();
        let given = Given { flags: job.flags().to_vec(), roots: job.source_root.clone() };
        Ok(Some(Page { destination, gpus, given }))
    }
}

pub struct Page {
    pub destination: Destination,
    gpus: Vec<String>,
    given: Given,
}

/// What a page needs from the command line.
struct Given {
    /// Those that a suggested command repeats.
    flags: Vec<String>,
    /// More folders in which to look for source.
    roots: Vec<PathBuf>,
}

impl Page {
    /// Checks the module against the other GPUs, and writes the page of `request`'s report.
    pub async fn write(
        &self,
        client: &Client,
        request: &Request,
        report: &Report,
    ) -> Result<(), Failure> {
        self.warn_of_unknown_gpus();
        let own = legality::own_verdicts(report);
        let others = legality::ask(client, request, &own, &self.gpus);
        let others = progress::watch(client, request, others).await;
        self.write_with(request.module.name(), report, others)
    }

    /// The page of several jobs. `sent` has the position and the request of each that reached the
    /// server. A file is checked once, against the GPUs that none of its jobs covers.
    pub async fn write_jobs(
        &self,
        jobs: &[Job],
        sent: Option<(&Client, Vec<(usize, &Request)>)>,
    ) -> Result<(), Failure> {
        self.warn_of_unknown_gpus();
        let mut others = vec![Vec::new(); jobs.len()];
        if let Some((client, sent)) = sent {
            let answered: Vec<_> =
                sent.into_iter().filter(|&(at, _)| jobs[at].report.compiler.is_some()).collect();
            for file in answered.chunk_by(|a, b| jobs[a.0].file == jobs[b.0].file) {
                let own = file.iter().flat_map(|&(at, _)| legality::own_verdicts(&jobs[at].report));
                let own: Vec<_> = own.collect();
                let asked = legality::ask(client, file[0].1, &own, &self.gpus).await;
                for &(at, _) in file {
                    let siblings = own.iter().filter(|it| it.target != jobs[at].report.target);
                    let siblings = siblings.cloned().map(legality::Answer::Verdict);
                    others[at] = siblings.chain(asked.iter().cloned()).collect();
                }
            }
        }
        let parts = jobs.iter().map(Job::named).zip(others);
        let parts = parts.map(|((module, report), others)| (module, report, others));
        let page = whole(parts, &self.given);
        self.destination.write(page.as_bytes())
    }

    fn warn_of_unknown_gpus(&self) {
        let is_unknown = |target: &&String| target.split(':').next().and_then(Gpu::find).is_none();
        for target in self.gpus.iter().filter(is_unknown) {
            let name = crate::render::escape::name(target);
            crate::output::print_error(&format!(
                "warning: --html-gpus: `{name}` is no known GPU\n"
            ));
        }
    }

    /// For a module that was refused before it was sent.
    pub fn write_unsent(&self, module: &str, report: &Report) -> Result<(), Failure> {
        self.write_with(module, report, Vec::new())
    }

    fn write_with(
        &self,
        module: &str,
        report: &Report,
        others: Vec<legality::Answer>,
    ) -> Result<(), Failure> {
        self.destination.write(whole([(module, report, others)], &self.given).as_bytes())
    }
}

/// The page of several jobs, whose modules are not checked against other GPUs.
pub fn of_jobs(jobs: &[Job], roots: &[PathBuf]) -> String {
    let given = &Given { flags: Vec::new(), roots: roots.to_vec() };
    whole(jobs.iter().map(Job::named).map(|(module, report)| (module, report, Vec::new())), given)
}

/// Each part is a module's name, its report, and the verdicts of other GPUs.
fn whole<'a>(
    parts: impl IntoIterator<Item = (&'a str, &'a Report, Vec<legality::Answer>)>,
    given: &Given,
) -> String {
    let mut table = Table::default();
    let add_part = |(module, report, others)| {
        let packed = add_report(&mut table, report);
        table.add_with(&beside(module, report, others, given), ("report", packed))
    };
    let parts: Vec<_> = parts.into_iter().map(add_part).collect();
    table.add_array(&parts);
    page::assemble(&table.finish())
}

/// Function by function, since the JSON of a whole report can take seventy times the page's bytes.
fn add_report(table: &mut Table, report: &Report) -> Position {
    let mut rest = report.clone();
    let add_function = |function| {
        let alone = report_value(&Report { functions: vec![function], ..Report::default() });
        table.add(&alone["functions"][0])
    };
    let functions: Vec<_> = rest.functions.drain(..).map(add_function).collect();
    let functions = table.add_array(&functions);
    table.add_with(&report_value(&rest), ("functions", functions))
}

/// What the page needs beside the report.
fn beside(module: &str, report: &Report, others: Vec<legality::Answer>, given: &Given) -> Value {
    let names: Vec<_> = report.functions.iter().map(|each| demangled(&each.name)).collect();
    let mut data = json!({ "module": module, "demangled": names });
    let short = Names::of(report);
    for (key, width) in [("brief", BRIEF_WIDTH), ("tight", TIGHT_WIDTH)] {
        data[key] = report.functions.iter().map(|each| short.get(&each.name, width)).collect();
    }
    let found: HashSet<_> = report.diagnostics.iter().map(|each| &each.function).collect();
    let names = report.functions.iter().map(|each| &each.name);
    data["instance"] = names.map(|it| found.contains(it).then(|| Prose::instance(it))).collect();
    let gpu = report.target.split(':').next().and_then(Gpu::find);
    data["agprs_share_file"] = gpu.is_some_and(|gpu| gpu.has("gfx90a-insts")).into();
    let idle = report.kernels.iter().filter(|it| !adds_work_group(it, it.next_occupancy));
    data["steps_without_group"] = idle.map(|it| it.name.as_str()).collect();
    data["module_word"] = Prose::file(module).map(|file| with_flags(file, &given.flags)).into();
    let mut sources = Sources::new(Path::new(module), &given.roots);
    let source = |each: &Diagnostic| {
        let lines = Vec::from_iter(sources.excerpt(each.location.as_ref(), Prose::places(each)));
        let changed = each.location.as_ref().is_some_and(|place| sources.has_changed(place));
        json!({ "lines": lines, "changed": changed })
    };
    data["sources"] = report.diagnostics.iter().map(source).collect();
    data["legality"] = legality::matrix(report, others);
    data
}
