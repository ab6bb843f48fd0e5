//! One unit's way: optimise in a worker, analyse on the thread pool, emit in the same worker.

use std::sync::{Arc, atomic::Ordering};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wavesmith_ir::{Diagnostic, diagnostic::any_error, settings::Machine};
use wavesmith_passes::{check, launch::Launch};
use wavesmith_worker::protocol::{Emitted, Job, Optimised};

use super::Run;
use crate::{
    progress::Step,
    workers::{Failure, Slot},
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CompiledUnit {
    pub diagnostics: Vec<Diagnostic>,
    pub object: Bytes,
    pub text: Bytes,
    /// Its kernels by name, with what their occupancy depends on besides the metadata.
    pub kernels: Vec<(String, Launch)>,
}

pub async fn compile(
    run: &Arc<Run>,
    _slot: Slot,
    ir: Bytes,
    machine: Machine,
) -> Result<CompiledUnit, Failure> {
    let mut lease = run.engine.pool.lease(run.step_time);
    let job = Job::Optimise { ir, settings: run.settings.clone(), machine: machine.clone() };
    let Optimised { diagnostics, view } = run.call(&mut lease, Step::Optimise, job).await?;
    let mut unit = CompiledUnit { diagnostics, ..CompiledUnit::default() };
    let Some(view) = view else { return Ok(unit) };

    run.progress.begin(Step::Analyse);
    let settings = run.settings.clone();
    let analyse = move |_: &_| {
        unit.diagnostics.extend(check::survivors(&view, &settings, &machine));
        let launch = |kernel| Launch::of(kernel, machine.target.gpu);
        unit.kernels =
            view.kernels().map(|(_, kernel)| (kernel.name().to_owned(), launch(kernel))).collect();
        Ok(unit)
    };
    let mut unit = run.compiler.threads.run(analyse).await?;
    if any_error(&unit.diagnostics) || run.settings.goal.is_analysis() {
        return Ok(unit);
    }

    let emitted: Emitted = run.call(&mut lease, Step::Emit, Job::Emit).await?;
    run.compiler.counters.units_compiled.fetch_add(1, Ordering::Relaxed);
    unit.diagnostics.extend(emitted.diagnostics);
    (unit.object, unit.text) = (emitted.object, emitted.text);
    Ok(unit)
}
