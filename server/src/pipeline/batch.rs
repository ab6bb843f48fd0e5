//! The way of a batch: optimise in a worker, analyse on the thread pool, and emit in the same worker.

use std::sync::{Arc, atomic::Ordering};

use wavesmith_driver::{
    batch::{Batch, Emit, Emitted, Optimised, Output, Start},
    collect::demote,
    plan::Plan,
    report::is_repeatable,
    study::{CompiledUnit, Fate, Pending, Study, share_out, study},
};
use wavesmith_ir::{
    Code, Diagnostic,
    code_object::CalleeSpills,
    diagnostic::{Quote, any_error},
    edit::Edits,
    settings::Goal,
};
use wavesmith_worker::protocol::Job;

use super::{
    Run,
    details::{self, Earlier},
    generate::generate,
    legality, store,
};
use crate::{
    progress::Step,
    request::CacheUse,
    workers::{Failure, Lease},
};

/// Writing a batch's text takes about as long as copying this many bytes for each instruction.
const INSTRUCTION_WORK: usize = 256;

/// The fate of each of `units`, in order. The caller holds a slot.
pub async fn compile_and_keep(
    run: &Arc<Run>,
    plan: &Arc<Plan>,
    units: Arc<[usize]>,
) -> Result<Vec<Fate>, Failure> {
    let size = (plan.cost(&units) as usize).saturating_mul(INSTRUCTION_WORK);
    let earlier = Earlier::find(run, plan, &units).await?;
    let fates = match (compile(run, plan, &units, size, earlier.as_ref()).await, &*units) {
        (Ok((study, output)), _) => {
            let mut fates = share_out(plan, &units, study, output);
            earlier.into_iter().for_each(|earlier| earlier.complete(&mut fates));
            fates
        }
        (Err(Failure::Refused(error)), &[unit]) if is_repeatable(std::slice::from_ref(&error)) => {
            let mut refused = Study::default();
            refused.findings.diagnostics.push(plan.blame(unit, *error));
            share_out(plan, &units, refused, Output::default())
        }
        (Err(Failure::Refused(error)), &[unit]) => return Err(plan.attribute(unit, *error).into()),
        (Err(Failure::Refused(_)), _) => vec![Fate::Alone; units.len()],
        (Err(failure), _) => return Err(failure),
    };
    for (&unit, fate) in units.iter().zip(&fates) {
        let Fate::Compiled(CompiledUnit { findings, output, is_new, .. }) = fate else { continue };
        if let Some(fault) = findings.diagnostics.iter().find(|each| each.code == Code::Internal) {
            return Err(plan.attribute(unit, fault.clone()).into());
        }
        let has_code = *is_new && !output.object.is_empty();
        run.tenant().counters.units_compiled.fetch_add(has_code.into(), Ordering::Relaxed);
    }
    if run.cache_use == CacheUse::Off {
        return Ok(fates);
    }
    let (shared, plan) = (Arc::clone(run), Arc::clone(plan));
    let keep = move || {
        store::save(&shared, &plan, &units, &fates);
        fates
    };
    Ok(run.services.threads.run_if_large(size, keep).await?)
}

async fn compile(
    run: &Arc<Run>,
    plan: &Arc<Plan>,
    units: &Arc<[usize]>,
    size: usize,
    earlier: Option<&Earlier>,
) -> Result<(Study, Output), Failure> {
    let shared = || (Arc::clone(plan), Arc::clone(units));
    let (own_plan, own_units) = shared();
    let (bitcode, gives_bitcode) =
        (earlier.and_then(Earlier::bitcode), details::wants_bitcode(run, plan));
    let step = if bitcode.is_some() { Step::Analyse } else { Step::Optimise };
    let write = move || match bitcode {
        Some(bitcode) => own_plan.optimised_batch(&own_units, bitcode),
        None => Batch { start: Start::Source { gives_bitcode }, ..own_plan.batch(&own_units) },
    };
    let batch = run.services.threads.run_if_large(size, write).await?;
    let mut lease = run.lease(&run.engine().pool_with(&plan.settings.worker_flags()));
    let mut optimised: Optimised = run.call(&mut lease, step, Job::Optimise(batch.clone())).await?;

    let (own_plan, own_units) = shared();
    let (own_run, bitcode) = (Arc::clone(run), optimised.bitcode.take());
    let work = move |cancel: &_| {
        let (mut study, pending) = study(&own_plan, &own_units, optimised, cancel)?;
        let bitcode = bitcode.filter(|_| pending.is_some());
        study.findings.bitcode = bitcode.map(|bitcode| details::keep(&own_run, bitcode));
        Ok((study, pending))
    };
    let (mut study, pending) = run.on_pool(Step::Analyse, work).await?;
    let Some(Pending { view, survey, mut edits }) = pending.filter(|_| earlier.is_none()) else {
        return Ok((study, Output::default()));
    };
    let (judgement, diagnostics) =
        (legality::judge(run, view, survey).await?, &mut study.findings.diagnostics);
    diagnostics.extend(judgement.diagnostics);
    edits.dropped = judgement.dropped;
    let sites = Quote::wanted(diagnostics);
    if !sites.is_empty() {
        Quote::supply(diagnostics, run.call(&mut lease, Step::Analyse, Job::Quote(sites)).await?);
    }

    let (output, spills) = match plan.settings.goal {
        Goal::Llvm => emit_ir(run, &mut lease, edits, batch, diagnostics).await?,
        goal if goal.is_analysis() || any_error(diagnostics) => {
            return Ok((study, Output::default()));
        }
        _ => {
            // The units of a batch that fails are compiled alone, and get their blame then.
            let emitted = match units.len() {
                1 => generate(run, &mut lease, Emit::Code(edits), batch).await?,
                _ => run.call(&mut lease, Step::Emit, Job::Emit(Emit::Code(edits))).await?,
            };
            diagnostics.extend(emitted.diagnostics);
            (emitted.output, emitted.spills)
        }
    };
    study.add_spills(&spills);
    Ok((study, output))
}

/// IR is wanted most when the code generator fails on it. That then runs only for the kernels' figures,
/// and whatever stops it, or would, is a warning. The result has no object if anything failed.
async fn emit_ir(
    run: &Run,
    lease: &mut Lease,
    edits: Edits,
    batch: Batch,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<(Output, Vec<CalleeSpills>), Failure> {
    let finished: Emitted = run.call(lease, Step::Emit, Job::Emit(Emit::Ir(edits))).await?;
    diagnostics.extend(finished.diagnostics);
    let (mut output, mut spills) = (finished.output, Vec::new());
    if output.text.is_empty() || diagnostics.iter().any(|each| each.code == Code::SizeLimit) {
        return Ok(Default::default());
    }
    if !any_error(diagnostics) {
        match generate(run, lease, Emit::CodeOfIr, batch).await {
            Ok(emitted) => {
                diagnostics.extend(emitted.diagnostics);
                (output.object, spills) = (emitted.output.object, emitted.spills);
            }
            // After a kill, another try would give the figures too.
            Err(Failure::Refused(error)) if error.code != Code::WorkerKilled => {
                diagnostics.push(*error)
            }
            Err(failure) => return Err(failure),
        }
    }
    if demote(diagnostics) {
        output.object.clear();
    }
    Ok((output, spills))
}
