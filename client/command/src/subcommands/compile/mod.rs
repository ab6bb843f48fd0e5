mod arguments;
mod many;
mod plan;
mod record;

use wavesmith_client::{proto::Report, size_limit_report};

pub use self::arguments::{Compile, Emit};
use self::plan::Plan;
use crate::{
    arguments::Job,
    exit::{Failure, Outcome},
    input,
    output::{self, Destination},
    progress, render, report,
    server::Server,
};

pub async fn run(server: &Server, arguments: Compile) -> Result<Outcome, Failure> {
    let plan = Plan::new(&arguments)?;
    if plan.tasks.len() > 1 || arguments.emit == Emit::Bundle {
        return many::run(server, &arguments, &plan).await;
    }

    let Compile { emit, job, .. } = &arguments;
    let (file, product, reports) = (plan.tasks[0].file, &plan.products[0], &plan.reports);
    let name = input::name(file);
    let Some(mut request) = input::read_request(file, job)? else {
        let report = size_limit_report(&name);
        reports.page.iter().try_for_each(|page| page.write_unsent(&name, &report))?;
        return report::deliver(job, &name, &report, reports);
    };
    request.emit = emit.to_proto();
    request.options.why = arguments.why;
    request.options.details |= reports.page.is_some();
    request.request_id = progress::request_id(job);
    let client = server.client_for(job).await?;
    let compiled = progress::watch(&client, &request, client.compile(&request)).await?;

    let outcome = report::deliver(job, &name, &compiled.report, reports)?;
    if outcome == Outcome::Done {
        product.destination.write(&compiled.output)?;
        if !job.quiet && product.destination != Destination::Stdout && !reports.use_stdout() {
            let size = compiled.output.len();
            output::print(&render::compiled(&compiled.report, &product.path, size, job.remarks))?;
        }
    }
    print_misses(&compiled.report, None, job);
    // Last, since it waits for the analyses of other GPUs.
    if let Some(page) = &reports.page {
        page.write(&client, &request, &compiled.report).await?;
    }
    Ok(outcome)
}

/// On standard error, so that `--why` works wherever the code goes. `label` says which job it is.
fn print_misses(report: &Report, label: Option<&str>, job: &Job) {
    let text = render::misses(report, job.remarks);
    if !job.quiet && !text.is_empty() {
        let heading = label.map(|label| render::escape::name(label) + "\n");
        output::print_error(&(heading.unwrap_or_default() + &text));
    }
}
