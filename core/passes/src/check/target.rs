//! Checks what functions say about their processor, features and wave size against the target.

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    Code,
    call_graph::CallGraph,
    gpu::{Gpu, is_feature},
    say,
    view::{Function, FunctionId, Operand, Value},
};

use super::Check;

pub(super) fn check(check: &mut Check<'_>) {
    // Front ends give every function the same two attributes, so one finding for each pair will do.
    let mut seen = FxHashSet::default();
    let mut functions = check.functions();
    functions.sort_by_key(|(_, function)| !function.is_kernel());
    for &(_, function) in &functions {
        let attribute = |name| function.attributes.get(name).unwrap_or_default();
        let (cpu, features) = (attribute("target-cpu"), attribute("target-features"));
        if seen.insert((cpu, features)) && processor_agrees(check, function, cpu) {
            check_features(check, function);
        }
    }
    let sizes: FxHashSet<_> = functions.iter().map(|(_, function)| function.wave_size()).collect();
    if sizes.len() > 1 {
        // One of each size stands for all that a call through a pointer may reach.
        let graph = CallGraph::new(check.module, check.settings);
        let mut sizes = FxHashSet::default();
        let taken =
            functions.iter().filter(|(id, each)| graph.is_address_taken(*id) && !each.is_kernel());
        let taken: Vec<_> =
            taken.filter(|(_, each)| sizes.insert(each.wave_size())).map(|(id, _)| *id).collect();
        functions.iter().for_each(|(_, function)| check_callee_wave_sizes(check, function, &taken));
    }
}

fn processor_agrees(check: &mut Check<'_>, function: &Function, cpu: &str) -> bool {
    let (name, gpu) = (function.name(), check.machine.target.gpu.name());
    let message = match Gpu::find(cpu) {
        _ if matches!(cpu, "" | "generic" | "generic-hsa") => return true,
        Some(own) if own.name() == gpu => return true,
        Some(_) => say::wrong_processor(name, cpu, gpu),
        None => say::unknown_processor(name, cpu),
    };
    check.refuse(Code::TargetMismatch, function, message);
    false
}

fn check_features(check: &mut Check<'_>, function: &Function) {
    let (name, target) = (function.name(), check.machine.target);
    let attributes = &function.attributes;
    for (feature, _) in attributes.features().filter(|(feature, _)| !is_feature(feature)) {
        let message = say::sets_unknown_feature(name, feature);
        check.refuse(Code::UnknownFeature, function, message);
    }
    for (feature, setting) in [("xnack", target.xnack), ("sramecc", target.sramecc)] {
        let Some(on) = attributes.feature(feature) else { continue };
        if setting.is_some_and(|setting| setting != on) || (on && setting.is_none()) {
            let sign = if on { "+" } else { "-" };
            let message = say::wrong_setting(name, sign, feature, target);
            check.refuse(Code::TargetMismatch, function, message);
        }
    }
    let is_on = |feature| attributes.feature(feature) == Some(true);
    if is_on("wavefrontsize32") == is_on("wavefrontsize64") {
        let message = say::not_one_wave_size(name);
        return check.refuse(Code::WaveSize, function, message);
    }
    if let (Some(own), Some(requested)) = (function.wave_size(), check.settings.wave_size)
        && own != requested
    {
        let message = say::wrong_wave_size(name, own, requested);
        check.refuse(Code::WaveSize, function, message);
    }
}

fn check_callee_wave_sizes(check: &mut Check<'_>, caller: &Function, address_taken: &[FunctionId]) {
    let (module, Some(size)) = (check.module, caller.wave_size()) else { return };
    let mut seen = FxHashSet::default();
    let is_indirect = |value: &Value| matches!(value.called_operand(), Some(Operand::Value(_)));
    let indirect = if caller.values.values().any(is_indirect) { address_taken } else { &[] };
    for id in caller
        .values
        .values()
        .filter_map(|value| module.callee(value))
        .chain(indirect.iter().copied())
    {
        let callee = &module.functions[id];
        if !callee.is_defined() || !seen.insert(id) {
            continue;
        }
        // A size that the GPU lacks makes the callee incompatible, which a guard may excuse.
        let runs = |size: &u32| check.machine.target.gpu.wave_sizes().contains(size);
        if let Some(other) = callee.wave_size().filter(|other| *other != size && runs(other)) {
            let message = say::callee_of_other_wave_size(caller.name(), size, callee.name(), other);
            check.refuse(Code::WaveSize, caller, message);
        }
    }
}
