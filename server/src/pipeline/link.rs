//! The last step: link the units, read each kernel's figures from the result, and say what
//! limits it.

use bytes::Bytes;
use object::{Object, ObjectSymbol};
use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Code, Diagnostic,
    code_object::KernelResources,
    occupancy::{Limits, Model},
    settings::{Goal, Settings},
};
use wavesmith_passes::{kernel_findings::Finished, registers::Budget};
use wavesmith_worker::protocol::{Job, Linked};

use super::{Run, keep_ir, target_id, unit::CompiledUnit};
use crate::{
    error::Error,
    progress::Step,
    report::{Kernel, Report},
    workers::Failure,
};

/// Describing a kernel takes about as long as decoding this many bytes.
const KERNEL_WORK: usize = 4096;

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

    let output = match run.settings.goal {
        Goal::Hsaco => linked.code_object,
        Goal::Object => target_id::in_object(&units[0].object),
        Goal::Assembly => target_id::in_assembly(&units[0].text),
        _ => units[0].text.clone(),
    };

    if let Some(folder) = run.compiler.config.keep_ir.as_ref().filter(|_| run.settings.keep_ir) {
        let texts: Vec<_> = units.iter().map(|unit| unit.text.clone()).collect();
        keep_ir::write(folder, &output, &texts).await;
    }

    let (model, budgets) =
        (Model::of_llvm(report.compiler.llvm_major), report.register_limits.clone());
    let settings = run.settings.clone();
    let size = linked.kernels.len() * KERNEL_WORK;
    let describe = move || describe(linked.kernels, units, &budgets, model, &settings);
    let (kernels, findings) = run.compiler.threads.run_if_large(size, describe).await??;
    report.kernels = kernels;
    // At -O0 every kernel spills and keeps its variables in memory.
    let is_news = |found: &Diagnostic| run.settings.opt_level > 0 || found.code == Code::LdsLimit;
    report.diagnostics.extend(findings.into_iter().filter(is_news));
    Ok(output)
}

fn describe(
    linked: Vec<KernelResources>,
    units: Vec<CompiledUnit>,
    budgets: &[Budget],
    model: Model,
    settings: &Settings,
) -> Result<(Vec<Kernel>, Vec<Diagnostic>), Error> {
    let mut profiles = FxHashMap::default();
    for CompiledUnit { kernels, object, .. } in units {
        profiles
            .extend(kernels.into_iter().map(|(name, profile)| (name, (profile, object.clone()))));
    }
    let mut budgets_of: FxHashMap<_, Vec<_>> = FxHashMap::default();
    budgets.iter().for_each(|budget| budgets_of.entry(&budget.kernel).or_default().push(budget));

    let (mut kernels, mut findings) = (Vec::new(), Vec::new());
    for resources in linked {
        let (mut profile, object) = profiles
            .remove(&resources.name)
            .ok_or_else(|| Error::Internal("a linked kernel is in no unit".into()))?;
        profile.launch.subtarget.model = model;
        let (subtarget, mut usage) = (profile.launch.subtarget, profile.launch.usage(&resources));
        if !subtarget.agprs_share_file() && usage.agprs > 0 && usage.agprs == usage.vgprs {
            usage.vgprs = vgprs_alone(&object, &resources.name).unwrap_or(usage.vgprs);
        }
        let dynamic_lds_bytes = settings.dynamic_lds_bytes.filter(|_| profile.dynamic_lds);
        usage.static_lds_bytes = profile.dynamic_lds.then_some(usage.lds_bytes);
        usage.lds_bytes = usage.lds_bytes.saturating_add(dynamic_lds_bytes.unwrap_or(0));
        let limits = Limits::new(&subtarget, usage);
        let budgets = budgets_of.get(&resources.name).map_or(&[][..], Vec::as_slice);
        let finished = Finished {
            profile: &profile,
            resources: &resources,
            usage,
            limits: &limits,
            budgets,
            dynamic_lds_bytes,
        };
        findings.extend(finished.findings());
        let occupancy = if settings.details {
            limits.with_steps(&subtarget, usage)
        } else {
            limits.only_limiting()
        };
        kernels.push(Kernel {
            callee_spill_bytes: profile.callee_spill_bytes(&resources),
            resources,
            occupancy,
            dynamic_lds: profile.dynamic_lds,
            dynamic_lds_bytes,
            location: profile.location,
        });
    }
    Ok((kernels, findings))
}

/// Where AGPRs have a file of their own, the metadata gives only the greater of the two counts.
/// LLVM 22 leaves the VGPRs' own in a symbol.
fn vgprs_alone(object: &[u8], kernel: &str) -> Option<u32> {
    let file = object::File::parse(object).ok()?;
    file.symbol_by_name(&format!("{kernel}.num_vgpr"))?.address().try_into().ok()
}
