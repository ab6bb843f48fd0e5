use wavesmith_client::size_limit_report;

use crate::{
    arguments::Analyze,
    exit::{Failure, Outcome},
    input,
    output::{self, Destination},
    progress, render, report,
    server::Server,
};

pub async fn run(server: &Server, arguments: Analyze) -> Result<Outcome, Failure> {
    let Analyze { values, job } = arguments;
    let json = report::destination(&job)?;
    let Some(mut request) = input::read_request(&job)? else {
        return report::deliver(&job, &size_limit_report(&input::name(&job.file)), json.as_ref());
    };
    request.values = values;
    request.request_id = progress::request_id(&job);
    let client = server.connect_or_start().await?;
    let report = progress::watch(&client, &request.request_id, client.analyze(&request)).await?;

    let outcome = report::deliver(&job, &report, json.as_ref())?;
    // Facts come beside errors, so a refused module may still have some to show.
    let has_facts = !report.refused || !report.functions.is_empty();
    if has_facts && !job.quiet && json != Some(Destination::Stdout) {
        output::print(&render::analyzed(&report))?;
    }
    Ok(outcome)
}
