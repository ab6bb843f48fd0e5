//! The way of a request that the reply cache could not answer. The steps are `wavesmith_driver`'s;
//! here they get their workers, threads and caches.

mod baselines;
mod batch;
mod details;
mod generate;
mod inquiry;
mod keep_ir;
mod legality;
mod replicas;
mod run;
#[cfg(debug_assertions)]
mod sabotage;
mod selection;
mod store;
mod units;

use std::{sync::Arc, time::Instant};

use bytes::Bytes;
use futures::future;
use wavesmith_driver::{
    choice::Choice,
    collect::{Collected, Link, Objects, collect},
    finish::{Linked, finish},
    plan::{Joined, Plan},
    read::{self, Read},
    recovery::Attempt,
    report::{Reply, Report},
    study::CompiledUnit,
};
use wavesmith_ir::{Code, Diagnostic, say};
use wavesmith_worker::protocol::Job;

pub use baselines::Baselines;
pub use run::{Run, Services};

use self::inquiry::Inquiry;
use crate::{
    error::Error,
    metrics::METRICS,
    progress::Step,
    toolchain::Engine,
    workers::{Failure, footprint},
};

/// Handling a unit's results takes about as long as copying this many bytes.
const UNIT_WORK: usize = 4096;

/// `sources` is the module, then its libraries. After a fault, the reply has a [`Code::Internal`].
pub async fn run(run: Arc<Run>, sources: Vec<Bytes>) -> Result<Reply, Error> {
    let first = attempt(&run, sources.clone()).await?;
    if !first.needs_another() {
        return Ok(first.reply);
    }
    let reply = first.reconcile(attempt(&Arc::new(run.cautious()), sources).await?.reply);
    if reply.report.fault().is_some() {
        let outcome = if reply.report.is_refused() { "refused" } else { "recovered" };
        METRICS.internal_faults.get_or_create(&[("outcome", outcome)]).inc();
        // The message can quote the module, so it stays out of the log.
        tracing::error!(outcome, "a request met a fault in Wavesmith");
    }
    Ok(reply)
}

async fn attempt(run: &Arc<Run>, sources: Vec<Bytes>) -> Result<Attempt, Error> {
    let mut report = Report::new(&run.settings, run.engine().identity.clone());
    let mut has_linked_units = false;
    let output = match steps(run, sources, &mut report, &mut has_linked_units).await {
        Ok(output) => output,
        Err(Failure::Refused(diagnostic)) => {
            report.diagnostics.push(*diagnostic);
            Bytes::new()
        }
        Err(Failure::Server(Error::Internal(message))) => {
            report.diagnostics.push(Diagnostic::error(Code::Internal, say::quoted(message)));
            Bytes::new()
        }
        Err(Failure::Server(error)) => return Err(error),
    };
    report.diagnostics.extend(run.engine().ignored(&run.settings.llvm_flags).await);
    Ok(Attempt { reply: Reply::new(output, report), has_linked_units })
}

async fn steps(
    run: &Arc<Run>,
    sources: Vec<Bytes>,
    report: &mut Report,
    has_linked_units: &mut bool,
) -> Result<Bytes, Failure> {
    let inquiry = Inquiry::open(run);
    // The slot stays with the request until its first batch is done, so that it queues only once.
    let queued = Instant::now();
    // A second attempt must not wait for the room that the first still holds.
    let slot =
        run.ticket.start(if run.settings.cautious { 0 } else { footprint(&sources[0]) }).await;
    METRICS.queue_wait.observe(queued.elapsed());

    let place = baselines::Place::of(run, &sources).await?;
    let mut plan = match &place {
        Some(place) => place.revise(run, report).await?,
        None => None,
    };
    if plan.is_none() {
        plan = read_and_plan(run, &sources, report).await?;
    }
    let Some(plan) = plan.filter(|_| !report.is_refused() || run.settings.goal.is_analysis())
    else {
        return Ok(Bytes::new());
    };

    let units =
        units::find_or_compile(run, Some(slot), &plan, vec![None; plan.units.len()]).await?;
    let (plan, units) = join(run, &sources, plan, units).await?;
    place.into_iter().for_each(|place| place.keep(run, &plan));

    let misses = inquiry.conclude(run, &plan, &units, report);
    let output = assemble(run, plan, units, report, has_linked_units);
    let (misses, output) = future::join(misses, output).await;
    report.misses = misses;
    output
}

/// Makes the output of the units, and the rest of the report.
async fn assemble(
    run: &Run,
    plan: Arc<Plan>,
    mut units: Vec<CompiledUnit>,
    report: &mut Report,
    has_linked_units: &mut bool,
) -> Result<Bytes, Failure> {
    let size = if run.settings.details { usize::MAX } else { units.len() * UNIT_WORK };
    let settings = run.settings.clone();
    let work = move |report: &mut Report| (collect(&plan, &settings, &mut units, report), units);
    let (input, units) = match run.add_to(report, size, work).await? {
        (Collected::ToLink(input), units) => (input, units),
        (Collected::Done(output), _) => return Ok(output),
    };
    *has_linked_units = matches!(input.objects, Objects::Units(_));
    let linked = link(run, input).await?;
    if let Some(folder) = run.services.config.keep_ir.as_ref().filter(|_| run.settings.keep_ir) {
        keep_ir::write(folder, &linked.code_object, &units).await;
    }

    let settings = run.settings.clone();
    Ok(run.add_to(report, size, move |report| finish(&settings, units, linked, report)).await?)
}

/// `None` if there is no module to go on with.
async fn read_and_plan(
    run: &Run,
    sources: &[Bytes],
    report: &mut Report,
) -> Result<Option<Arc<Plan>>, Failure> {
    let (engine, read) = read(run, sources).await?;
    report.compiler = run.chosen.get_or_init(|| engine).identity.clone();
    report.diagnostics = read.diagnostics;
    let Some(module) = read.module else { return Ok(None) };

    let (settings, mut draft) = (run.settings.clone(), report.clone());
    let work = move |cancel: &_| Ok((Plan::new(module, &settings, &mut draft, cancel)?, draft));
    let plan;
    (plan, *report) = run.on_pool(Step::Plan, work).await?;
    Ok(Some(Arc::new(plan)))
}

/// Compiles once more, as one, the units that lose by sharing a callee.
async fn join(
    run: &Arc<Run>,
    sources: &[Bytes],
    plan: Arc<Plan>,
    units: Vec<CompiledUnit>,
) -> Result<(Arc<Plan>, Vec<CompiledUnit>), Failure> {
    if units.iter().all(|unit| unit.findings.calls.is_empty()) {
        return Ok((plan, units));
    }
    let attempt = |plan: Arc<Plan>, units: Vec<CompiledUnit>| {
        run.on_pool(Step::Plan, move |cancel| Ok((plan.join(&units, cancel)?, plan, units)))
    };
    let mut outcome = attempt(plan, units).await?;
    if let (Joined::Unread, _, units) = outcome {
        let _slot = run.ticket.slot(u64::MAX).await;
        let whole = read_and_plan(run, sources, &mut Report::default()).await?;
        let whole = whole.filter(|plan| plan.units.len() == units.len());
        let unlike = || Error::Internal("an edit gave other units than the whole module".into());
        outcome = attempt(whole.ok_or_else(unlike)?, units).await?;
    }
    match outcome {
        (Joined::Needless, plan, units) => Ok((plan, units)),
        (Joined::Planned(plan, unchanged), ..) => {
            let plan = Arc::from(plan);
            let units = units::find_or_compile(run, None, &plan, unchanged).await?;
            Ok((plan, units))
        }
        (Joined::Unread, ..) => Err(Error::Internal("units cannot be joined".into()).into()),
    }
}

async fn read(run: &Run, sources: &[Bytes]) -> Result<(Arc<Engine>, Read), Failure> {
    let (module, libraries) = (sources[0].clone(), sources[1..].to_vec());
    let input = read::Input { module, libraries, settings: run.settings.clone() };
    let mut choice = Choice::default();
    for engine in &run.candidates {
        let read = match run.settings.kernels.is_empty() {
            true => {
                run.call(&mut run.lease(&engine.pool), Step::Read, Job::Read(input.clone())).await
            }
            false => selection::read(run, engine, &input).await,
        };
        let read = match read {
            // LLVM's readers abort on some of what they do not know, and another may know it.
            Err(Failure::Refused(error)) if error.code == Code::Llvm => {
                Read { diagnostics: vec![*error], module: None, lossy: true }
            }
            result => result?,
        };
        if !choice.consider(engine.major, read) {
            break;
        }
    }
    let [allowed, installed] = [&run.candidates, &run.services.toolchain.engines]
        .map(|engines| engines.iter().map(|engine| engine.version.to_string()).collect::<Vec<_>>());
    let (turn, read) = choice.conclude(&allowed, &installed);
    Ok((Arc::clone(&run.candidates[turn]), read))
}

async fn link(run: &Run, input: Link) -> Result<Linked, Failure> {
    let ticket = run.services.link_slots.ticket(run.caller);
    let _slot = ticket.slot(0).await;
    run.call(&mut run.lease(&run.services.toolchain.linker), Step::Link, Job::Link(input)).await
}
