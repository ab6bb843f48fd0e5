//! Several files, several GPUs or a bundle, as one batch.

use std::mem;

use wavesmith_client::{
    Bytes, Compiled, MAX_INPUT_BYTES, Request, bundle,
    proto::{Priority, Report},
    size_limit_report,
};
use wavesmith_ir::say;

use super::arguments::{Compile, Emit};
use super::{
    plan::{Plan, Product},
    record::{self, Record},
};
use crate::{
    exit::{Failure, Outcome},
    input,
    jobs::{self, Job},
    output::{self, Destination},
    printer::Printer,
    render,
    server::Server,
};

pub async fn run(
    server: &Server,
    arguments: &Compile,
    plan: &Plan<'_>,
) -> Result<Outcome, Failure> {
    let job = &arguments.job;
    let libraries = input::read_modules(&job.link)?;
    let mut options = job.options.to_proto();
    options.why = arguments.why;
    options.details |= plan.reports.page.is_some();
    if options.priority() == Priority::Unspecified {
        options.set_priority(Priority::Interactive);
    }

    let records = plan.tasks.iter().map(|_| Record::default()).collect();
    let mut run = Run { arguments, plan, records, code: vec![None; plan.tasks.len()] };
    let (mut requests, mut indices) = (Vec::new(), Vec::new());
    let mut next = 0;
    for tasks in plan.tasks.chunk_by(|a, b| a.file == b.file) {
        let range = next..next + tasks.len();
        next = range.end;
        match (input::read_module(tasks[0].file, MAX_INPUT_BYTES), &libraries) {
            (Ok(Some(module)), Some(libraries)) => {
                indices.extend(range);
                requests.extend(tasks.iter().map(|task| {
                    let mut request = Request::new(module.clone(), task.gpu);
                    request.libraries.clone_from(libraries);
                    request.options = options.clone();
                    request.emit = arguments.emit.to_proto();
                    request
                }));
            }
            (Ok(_), _) => {
                let report = size_limit_report(&input::name(tasks[0].file));
                range.for_each(|index| run.take_report(index, report.clone()));
            }
            (Err(failure), _) => {
                output::print_failure(&failure.to_string());
                range.for_each(|index| run.records[index].fail(&failure));
            }
        }
    }

    let client = if requests.is_empty() { None } else { Some(server.client_for(job).await?) };
    if let Some(client) = &client {
        let mut batch = client.compile_batch(&requests);
        while let Some((position, result)) = batch.next().await {
            let index = indices[position];
            if let Err(failure) = result.map_err(Failure::from).and_then(|it| run.take(index, it)) {
                output::print_failure(&format!("{failure}\nnote: {}", plan.tasks[index].label()));
                run.records[index].fail(&failure);
            }
        }
    }
    let outcome = run.records.iter().map(|record| record.outcome).max().unwrap_or_default();
    let done = record::into_jobs(plan, run.records);
    if let Some(destination) = &plan.reports.json {
        destination.write(jobs::json(&done).as_bytes())?;
    }
    plan.reports.write_sarif(job, done.iter().map(Job::named))?;
    if let Some(page) = &plan.reports.page {
        let sent = indices.into_iter().zip(&requests).collect();
        page.write_jobs(&done, client.as_ref().map(|client| (client, sent))).await?;
    }
    Ok(outcome)
}

struct Run<'a> {
    arguments: &'a Compile,
    plan: &'a Plan<'a>,
    /// One for each task.
    records: Vec<Record>,
    /// Each task's code, while it waits for the rest of its bundle.
    code: Vec<Option<Bytes>>,
}

impl Run<'_> {
    fn take(&mut self, index: usize, compiled: Compiled) -> Result<(), Failure> {
        let refused = compiled.report.refused;
        self.take_report(index, compiled.report);
        if refused {
            return Ok(());
        }
        self.code[index] = Some(compiled.output);
        let product = &self.plan.products[self.plan.tasks[index].product];
        match self.code[product.tasks.clone()].iter().all(Option::is_some) {
            true => self.write(product),
            false => Ok(()),
        }
    }

    fn take_report(&mut self, index: usize, mut report: Report) {
        let (job, task) = (&self.arguments.job, &self.plan.tasks[index]);
        for diagnostic in &mut report.diagnostics {
            if diagnostic.says(say::wrong_processor::KIND) && job.gpu.len() > 1 {
                diagnostic.add_note(&say::one_module_each(), Default::default());
            }
        }
        let (name, label) = (input::name(task.file), task.label());
        Printer::new(job, &name, &report).print_plainly(job, &report.diagnostics, Some(&label));
        super::print_misses(&report, Some(&label), job);
        let outcome = if report.refused { Outcome::Refused } else { Outcome::Done };
        self.records[index] = Record { outcome, report, written: false };
    }

    fn write(&mut self, product: &Product) -> Result<(), Failure> {
        let records = &mut self.records[product.tasks.clone()];
        let code = self.code[product.tasks.clone()].iter_mut().filter_map(mem::take);
        let entries: Vec<_> = records.iter().map(|each| &each.report.target).zip(code).collect();
        let is_bundle = self.arguments.emit == Emit::Bundle;
        let bytes = match is_bundle {
            true => bundle::write(&entries).map_err(|e| Failure::Usage(e.to_string()))?.into(),
            false => entries[0].1.clone(),
        };
        product.destination.write(&bytes)?;

        let mut text = String::new();
        for (index, (record, (_, code))) in product.tasks.clone().zip(records.iter().zip(&entries))
        {
            let name = match is_bundle {
                true => input::name(self.plan.tasks[index].file),
                false => product.path.display().to_string(),
            };
            text += if is_bundle { "  " } else { "" };
            text += &render::summary(&record.report, &name, code.len());
        }
        if is_bundle {
            text.insert_str(0, &render::bundled(&product.path, bytes.len(), entries.len()));
        }
        records.iter_mut().for_each(|record| record.written = true);
        let has_stdout =
            product.destination == Destination::Stdout || self.plan.reports.use_stdout();
        if self.arguments.job.quiet || has_stdout { Ok(()) } else { output::print(&text) }
    }
}
