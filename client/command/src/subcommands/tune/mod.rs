//! Compiles kernels at each register limit that changes their occupancy.
//!
//! The module is compiled as it is, which fills the unit cache. Each trial then changes one
//! kernel's limit, and so costs only that kernel's unit.

mod choice;
mod json;
mod text;
mod trial;
mod tuning;

use std::path::PathBuf;

use clap::Args;
use wavesmith_client::{
    Client, Request,
    proto::{Priority, Report},
    size_limit_report,
};
use wavesmith_ir::naming::Names;

use self::{trial::Trial, tuning::Tuning};
use crate::{
    arguments::Job,
    exit::{Failure, Outcome},
    input,
    output::{self, Inputs},
    progress,
    report::{self, Reports},
    server::Server,
};

const KERNEL_HELP: &str =
    "A kernel, by its mangled or demangled name (repeatable) [default: those with most to gain]";

#[derive(Debug, Args)]
#[command(mut_arg("kernel", |flag| flag.help(KERNEL_HELP).help_heading(None)))]
pub struct Arguments {
    /// LLVM IR, as text or bitcode; - is standard input
    file: PathBuf,
    #[command(flatten)]
    job: Job,
}

pub async fn run(server: &Server, arguments: Arguments) -> Result<Outcome, Failure> {
    let Arguments { file, job } = arguments;
    if job.gpu.len() > 1 {
        return Err(Failure::Usage("tune takes one --gpu at a time".to_owned()));
    }
    let name = input::name(&file);
    let outputs = Reports::new(&job, None, &Inputs::new(input::paths(&file, &job)))?;
    let Some(mut request) = input::read_request(&file, &job)? else {
        return report::deliver(&job, &name, &size_limit_report(&name), &outputs);
    };
    // Here a name may stand for several kernels, so they are picked from the report.
    let names = std::mem::take(&mut request.options.kernels);
    request.request_id = progress::request_id(&job);
    let client = server.client_for(&job).await?;
    let current = progress::watch(&client, &request, client.compile(&request)).await?.report;
    if current.refused {
        return report::deliver(&job, &name, &current, &outputs);
    }
    let mut shown = current.clone();
    shown.diagnostics.retain(|each| job.remarks || each.severity != "remark");
    report::deliver(&job, &name, &shown, &Reports::default())?;
    outputs.write_sarif(&job, [(&*name, &current)])?;

    let choice = choice::choose(&current.kernels, &names)?;
    // A trial finds the limit that it replaces by the kernel's symbol.
    let symbols = Names::new(current.kernels.iter().map(|kernel| &kernel.name));
    for limit in &mut request.options.register_limits {
        if let &[found] = symbols.candidates(&limit.kernel) {
            limit.kernel.clone_from(&current.kernels[found].name);
        }
    }
    let mut trials = Vec::new();
    for kernel in &choice.kernels {
        trials.extend(trial::plan(&current, kernel)?);
    }
    let reports = compile(&client, &request, &trials).await?;
    let tunings: Vec<_> = (choice.kernels.iter())
        .map(|kernel| {
            let tried = trials.iter().zip(&reports);
            Tuning::new(&current, kernel, tried.filter(|(trial, _)| trial.kernel == kernel.name))
        })
        .collect();

    if let Some(json) = &outputs.json {
        json.write(json::json(&current, &tunings, &choice).as_bytes())?;
    }
    if !job.quiet && !outputs.use_stdout() {
        output::print(&text::text(&current, &tunings, &choice))?;
    }
    Ok(Outcome::Done)
}

/// One report for each trial, from one batch.
async fn compile(
    client: &Client,
    request: &Request,
    trials: &[Trial],
) -> Result<Vec<Report>, Failure> {
    let mut requests: Vec<_> = trials.iter().map(|trial| trial.request(request)).collect();
    for Request { options, .. } in &mut requests {
        if options.priority() == Priority::Unspecified {
            options.set_priority(Priority::Interactive);
        }
    }
    let mut reports = vec![Report::default(); trials.len()];
    let mut batch = client.compile_batch(&requests);
    while let Some((index, compiled)) = batch.next().await {
        reports[index] = compiled?.report;
    }
    Ok(reports)
}
