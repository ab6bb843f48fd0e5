//! The way of each unit: the unit cache, or else optimise in a worker, analyse on the thread pool
//! and emit in the same worker.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{TryStreamExt, stream::FuturesUnordered};
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Code, Diagnostic,
    diagnostic::{Quote, any_error},
    settings::Goal,
};
use wavesmith_passes::{
    kernel_findings::Profile,
    unit::{Analysed, FunctionFacts, analyse},
};
use wavesmith_worker::protocol::{Job, Optimised, UnitInput};

use super::{Run, generate::generate, ir_output, legality, plan::Plan};
use crate::{
    cache::Flights,
    metrics::METRICS,
    progress::Step,
    report::{Stats, is_repeatable},
    request::CacheUse,
    workers::{Failure, Slot},
};

/// The units that workers are compiling, each with its limit of time.
pub type UnitFlights = Flights<Result<CompiledUnit, Failure>, Duration>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CompiledUnit {
    pub diagnostics: Vec<Diagnostic>,
    pub object: Bytes,
    pub text: Bytes,
    /// Its kernels by name, with what their occupancy depends on besides the metadata.
    pub kernels: Vec<(String, Profile)>,
    pub functions: Vec<FunctionFacts>,
}

/// Returns the units in the plan's order. `slot` goes to the costliest one that needs it. A unit
/// that is refused lets the others finish, so that all errors are listed; one that runs into a
/// limit, a crash or a fault of ours stops them.
pub async fn compile_all(
    run: &Arc<Run>,
    slot: Slot,
    plan: &Arc<Plan>,
    stats: &mut Stats,
) -> Result<Vec<CompiledUnit>, Failure> {
    let mut units = vec![None; plan.units.len()];
    if run.cache_use == CacheUse::Full {
        let keys: Vec<_> = plan.units.iter().map(|unit| unit.key).collect();
        let entries = run.compiler.cache.get_many(&keys).await;
        let size = entries.iter().flatten().map(Bytes::len).sum();
        let decode_all = move || entries.iter().map(|entry| decode(entry.as_ref()?)).collect();
        units = run.compiler.threads.run_if_large(size, decode_all).await?;
    }
    let mut missing: Vec<_> = (0..units.len()).filter(|&index| units[index].is_none()).collect();
    missing.sort_by_key(|&index| Reverse(plan.units[index].cost));
    METRICS.misses.get_or_create(&[("kind", "unit")]).inc_by(missing.len() as u64);
    stats.units_total = units.len() as u32;
    run.progress.set_units(units.len() - missing.len(), units.len());

    let mut slot = Some(slot).filter(|_| !missing.is_empty());
    let start = |index| {
        let slot = slot.take();
        async move { find_or_compile(run, plan, index, slot).await.map(|found| (index, found)) }
    };
    let mut running: FuturesUnordered<_> = missing.into_iter().map(start).collect();
    while let Some((index, (unit, is_own_work))) = running.try_next().await? {
        stats.units_compiled += u32::from(is_own_work && !unit.object.is_empty());
        units[index] = Some(unit);
        run.progress.set_units(units.len() - running.len(), units.len());
    }
    Ok(units.into_iter().flatten().collect())
}

/// Also says whether this request did the work. The slot comes before the flight, so that nobody
/// ever joins work that is still waiting in another's queue.
async fn find_or_compile(
    run: &Arc<Run>,
    plan: &Arc<Plan>,
    index: usize,
    mut slot: Option<Slot>,
) -> Result<(CompiledUnit, bool), Failure> {
    let (compiler, planned) = (&run.compiler, &plan.units[index]);
    loop {
        let slot = match slot.take() {
            Some(slot) => slot,
            None => run.ticket.slot(planned.cost).await,
        };
        // Boxed, so that ten thousand waiting units hold no room for it.
        let work = Box::pin(compile_and_keep(Arc::clone(run), Arc::clone(plan), index, slot));
        if run.cache_use != CacheUse::Full {
            return Ok((work.await?, true));
        }
        // Another request may have compiled it while this one waited.
        if let Some(unit) = compiler.cache.get_from_memory(&planned.key).as_ref().and_then(decode) {
            return Ok((unit, false));
        }
        let flight = compiler.unit_flights.join(planned.key, || (run.step_time, work));
        let (is_leader, leader_time) = (flight.is_leader(), *flight.context());
        match flight.await {
            Err(Failure::Refused(error)) if !is_leader && error.code == Code::WorkerKilled => {}
            Err(Failure::Refused(error))
                if error.code == Code::TimeLimit && leader_time < run.step_time => {}
            result => return Ok((result?, is_leader)),
        }
    }
}

fn decode(entry: &Bytes) -> Option<CompiledUnit> {
    postcard::from_bytes(entry).ok()
}

async fn compile_and_keep(
    run: Arc<Run>,
    plan: Arc<Plan>,
    index: usize,
    _slot: Slot,
) -> Result<CompiledUnit, Failure> {
    let planned = &plan.units[index];
    let blame = |mut diagnostic: Diagnostic| {
        diagnostic.function = diagnostic.function.or_else(|| planned.kernel.clone());
        diagnostic
    };
    let unit = match compile(&run, &plan, index).await {
        Ok(unit) => unit,
        Err(Failure::Refused(error)) if is_repeatable(std::slice::from_ref(&error)) => {
            CompiledUnit { diagnostics: vec![blame(*error)], ..CompiledUnit::default() }
        }
        Err(Failure::Refused(error)) => return Err(blame(*error).into()),
        Err(failure) => return Err(failure),
    };
    if let Some(fault) = unit.diagnostics.iter().find(|each| each.code == Code::Internal) {
        return Err(blame(fault.clone()).into());
    }
    if run.cache_use == CacheUse::Off || !is_repeatable(&unit.diagnostics) {
        return Ok(unit);
    }
    let (compiler, key) = (Arc::clone(&run.compiler), planned.key);
    let size = unit.object.len() + unit.text.len();
    let keep = move || {
        postcard::to_stdvec(&unit)
            .into_iter()
            .for_each(|entry| compiler.cache.put(key, entry.into()));
        unit
    };
    Ok(run.compiler.threads.run_if_large(size, keep).await?)
}

async fn compile(run: &Run, plan: &Arc<Plan>, index: usize) -> Result<CompiledUnit, Failure> {
    let (threads, planned, shared) = (&run.compiler.threads, &plan.units[index], Arc::clone(plan));
    let input = UnitInput {
        ir: threads.run_if_large(planned.bytes, move || shared.ir(index)).await?,
        stamps: planned.stamps.clone(),
        settings: plan.settings.clone(),
        machine: plan.machine.clone(),
    };
    let mut lease = run.lease(&run.engine().pool_with(&plan.settings.llvm_flags));
    let Optimised { diagnostics, view, as_written } =
        run.call(&mut lease, Step::Optimise, Job::Optimise(input.clone())).await?;
    let mut unit = CompiledUnit { diagnostics, ..CompiledUnit::default() };
    let Some(view) = view else { return Ok(unit) };

    let shared = Arc::clone(plan);
    let work = move |cancel: &_| {
        Ok((analyse(&view, as_written.as_ref(), &shared.settings, &shared.machine, cancel)?, view))
    };
    let (analysed, view) = run.on_pool(Step::Analyse, work).await?;
    let Analysed { diagnostics, mut edits, survey, kernels, functions } = analysed;
    let judgement = legality::judge(run, view, survey).await?;
    unit.diagnostics.extend(diagnostics.into_iter().chain(judgement.diagnostics));
    (unit.kernels, unit.functions, edits.dropped) = (kernels, functions, judgement.dropped);
    let sites = Quote::wanted(&unit.diagnostics);
    if !sites.is_empty() {
        let texts = run.call(&mut lease, Step::Analyse, Job::Quote(sites)).await?;
        Quote::supply(&mut unit.diagnostics, texts);
    }
    if plan.settings.goal == Goal::Llvm {
        return ir_output::emit(run, &mut lease, edits, input, unit).await;
    }
    if any_error(&unit.diagnostics) || plan.settings.goal.is_analysis() {
        return Ok(unit);
    }

    let emitted = generate(run, &mut lease, Job::Emit(edits), input).await?;
    unit.diagnostics.extend(emitted.diagnostics);
    (unit.object, unit.text) = (emitted.object, emitted.text);
    Ok(unit)
}
