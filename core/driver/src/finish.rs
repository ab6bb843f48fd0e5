//! The last step: read each kernel's figures from what the linker made, and say what limits it.

use bytes::Bytes;
use object::{Object, ObjectSymbol};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Code, Diagnostic,
    code_object::KernelResources,
    occupancy::{Limits, Model},
    say,
    settings::{Goal, Settings},
};
use wavesmith_passes::{kernel_findings::Finished, registers::Budget};

use crate::{
    report::{Kernel, Report},
    study::CompiledUnit,
    target_id,
};

#[derive(Default, Serialize, Deserialize)]
pub struct Linked {
    pub diagnostics: Vec<Diagnostic>,
    pub code_object: Bytes,
    /// In the order asked for.
    pub kernels: Vec<KernelResources>,
}

/// Returns the output. Only a code object can be made of more than one unit.
pub fn finish(
    settings: &Settings,
    units: Vec<CompiledUnit>,
    linked: Linked,
    report: &mut Report,
) -> Bytes {
    report.diagnostics.extend(linked.diagnostics);
    let first = &units[0].output;
    let output = match settings.goal {
        Goal::Hsaco => linked.code_object,
        Goal::Object => target_id::in_object(&first.object),
        Goal::Assembly => target_id::in_assembly(&first.text),
        _ => first.text.clone(),
    };
    let model = Model::of_llvm(report.compiler.llvm_major);
    match describe(linked.kernels, units, &report.register_limits, model, settings) {
        Some((kernels, findings)) => {
            report.kernels = kernels;
            // At -O0 every kernel spills and keeps its variables in memory.
            let is_news = |found: &Diagnostic| {
                settings.opt_level > 0 || matches!(found.code, Code::LdsLimit | Code::RegisterLimit)
            };
            report.diagnostics.extend(findings.into_iter().filter(is_news));
        }
        None => {
            report.diagnostics.push(Diagnostic::error(Code::Internal, say::kernel_without_unit()))
        }
    }
    output
}

fn describe(
    linked: Vec<KernelResources>,
    units: Vec<CompiledUnit>,
    budgets: &[Budget],
    model: Model,
    settings: &Settings,
) -> Option<(Vec<Kernel>, Vec<Diagnostic>)> {
    let mut profiles = FxHashMap::default();
    for CompiledUnit { findings, output, .. } in units {
        let kernels = findings.kernels.into_iter();
        profiles.extend(kernels.map(|(name, profile)| (name, (profile, output.object.clone()))));
    }
    let mut budgets_of: FxHashMap<_, Vec<_>> = FxHashMap::default();
    budgets.iter().for_each(|budget| budgets_of.entry(&budget.kernel).or_default().push(budget));

    let (mut kernels, mut findings) = (Vec::new(), Vec::new());
    for resources in linked {
        let (mut profile, object) = profiles.remove(&resources.name)?;
        let object = settings.code_object.clone().unwrap_or(object);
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
            target: settings.target,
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
            callee_spills: profile.callee_spills,
            resources,
            occupancy,
            worth_specializing: profile.worth_specializing,
            dynamic_lds: profile.dynamic_lds,
            dynamic_lds_bytes,
            location: profile.location,
        });
    }
    Some((kernels, findings))
}

/// Where AGPRs have a file of their own, the metadata gives only the greater of the two counts.
/// LLVM 22 leaves the VGPRs' own in a symbol.
fn vgprs_alone(object: &[u8], kernel: &str) -> Option<u32> {
    let file = object::File::parse(object).ok()?;
    file.symbol_by_name(&format!("{kernel}.num_vgpr"))?.address().try_into().ok()
}
