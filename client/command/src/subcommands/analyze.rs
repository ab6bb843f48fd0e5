use std::path::PathBuf;

use clap::Args;
use wavesmith_client::{MAX_CODE_OBJECT_BYTES, size_limit_report};

use crate::{
    arguments::Job,
    exit::{Failure, Outcome},
    input,
    output::{self, Inputs},
    progress, render,
    report::{self, Reports},
    server::Server,
};

#[derive(Debug, Args)]
pub struct Analyze {
    /// LLVM IR, as text or bitcode; - is standard input
    pub file: PathBuf,
    /// List each function's divergent values
    #[arg(long)]
    pub values: bool,
    /// Print each fact with its chain of causes, and what changed if no cache had the analysis
    #[arg(long, conflicts_with = "quiet")]
    pub why: bool,
    /// Add the figures and findings of this code object, which another compiler made from FILE
    #[arg(long, value_name = "FILE.hsaco")]
    pub code_object: Option<PathBuf>,
    #[command(flatten)]
    pub html: crate::html::Arguments,
    #[command(flatten)]
    pub job: Job,
}

pub async fn run(server: &Server, arguments: Analyze) -> Result<Outcome, Failure> {
    let Analyze { file, values, why, code_object, html, job } = arguments;
    let name = input::name(&file);
    if code_object.is_some() && job.gpu.len() > 1 {
        return Err(Failure::Usage("--code-object goes with one --gpu".to_owned()));
    }
    let inputs = Inputs::new(input::paths(&file, &job).chain(code_object.as_deref()));
    let reports = Reports::new(&job, Some(&html), &inputs)?;
    let page = &reports.page;
    let Some(mut request) = input::read_request(&file, &job)? else {
        let report = size_limit_report(&name);
        page.iter().try_for_each(|page| page.write_unsent(&name, &report))?;
        return report::deliver(&job, &name, &report, &reports);
    };
    request.values = values;
    request.options.why = why;
    if let Some(path) = &code_object {
        let code =
            input::read_module(path, MAX_CODE_OBJECT_BYTES)?.filter(|it| !it.data().is_empty());
        let unfit = || Failure::Usage(format!("{path:?} must hold from 1 byte to 16 MiB"));
        request.code_object = code.ok_or_else(unfit)?.data().clone();
    }
    request.options.details |= page.is_some();
    request.request_id = progress::request_id(&job);
    let client = server.client_for(&job).await?;
    let report = progress::watch(&client, &request, client.analyze(&request)).await?;

    let outcome = report::deliver(&job, &name, &report, &reports)?;
    if !job.quiet && !reports.use_stdout() {
        if why {
            output::print(&render::facts(&report.functions, &name))?;
            output::print(&render::misses(&report, job.remarks))?;
        }
        // Facts come beside errors, so a refused module may still have some to show.
        if !report.refused || !report.functions.is_empty() {
            output::print(&render::analyzed(&report))?;
        }
        output::print(&render::verdicts(&report.targets))?;
    }
    if let Some(page) = page {
        page.write(&client, &request, &report).await?;
    }
    Ok(if report.targets.iter().all(|target| target.legal) { outcome } else { Outcome::Refused })
}
