//! The last step: link the units, and read each kernel's figures from the result.

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wavesmith_ir::settings::Goal;
use wavesmith_worker::protocol::{Job, Linked};

use super::{Run, unit::CompiledUnit};
use crate::{
    error::Error,
    progress::Step,
    report::{Kernel, Report},
    workers::Failure,
};

/// Returns the output. Only a code object can be made of more than one unit.
pub async fn finish(
    run: &Run,
    units: Vec<CompiledUnit>,
    report: &mut Report,
) -> Result<Bytes, Failure> {
    let kernels =
        report.functions.iter().filter(|each| each.kernel).map(|each| each.name.clone()).collect();
    let job = match run.settings.goal {
        Goal::Hsaco => {
            Job::Link { objects: units.iter().map(|unit| unit.object.clone()).collect(), kernels }
        }
        _ => Job::Inspect { object: units[0].object.clone(), kernels },
    };
    let linked: Linked = {
        let ticket = run.compiler.link_slots.ticket(run.caller);
        let _slot = ticket.slot(0).await;
        run.call(&mut run.lease(&run.compiler.toolchain.linker), Step::Link, job).await?
    };
    report.diagnostics.extend(linked.diagnostics);

    let launches = units.iter().flat_map(|unit| &unit.kernels);
    let launches: FxHashMap<_, _> =
        launches.map(|(name, launch)| (name.as_str(), launch)).collect();
    for resources in linked.kernels {
        let launch = launches.get(resources.name.as_str());
        let launch =
            launch.ok_or_else(|| Error::Internal("a linked kernel is in no unit".into()))?;
        report.kernels.push(Kernel { occupancy: launch.occupancy(&resources).waves, resources });
    }
    Ok(match run.settings.goal {
        Goal::Hsaco => linked.code_object,
        Goal::Object => units[0].object.clone(),
        _ => units[0].text.clone(),
    })
}
