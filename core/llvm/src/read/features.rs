//! Gives every function the target's processor and features.
//!
//! LLVM takes a function's own `target-features` in place of the target machine's, not on top of
//! them, so the request's settings would be lost on any function that has the attribute.

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Code, Diagnostic,
    diagnostic::excerpt,
    gpu::{Gpu, is_feature, is_feature_of},
    say,
    settings::{Machine, Settings, split_features, wave_size_of},
};

use crate::{
    api::{self, Function, Module},
    engine::default_features,
};

/// Decides the machine, and adds its features to those that each function sets itself. Where the
/// two disagree the function's stay, for the checks to find.
pub fn settle(
    module: &Module,
    settings: &Settings,
    code_object_version: u32,
    diagnostics: &mut Vec<Diagnostic>,
) -> Machine {
    let definitions: Vec<_> = module
        .functions()
        .filter(|function| !function.is_declaration())
        .map(|function| match settings.retarget {
            true => (function, set_processor_aside(function)),
            false => (function, attribute(function, "target-features")),
        })
        .collect();

    let mut target = settings.target;
    for (name, setting) in [("xnack", &mut target.xnack), ("sramecc", &mut target.sramecc)] {
        if setting.is_none() && target.gpu.target_id_features().contains(&name) {
            let mentioning = definitions.iter().filter(|(_, own)| own.contains(name));
            let mut features = mentioning.flat_map(|(_, own)| split_features(own));
            *setting = features.find(|(feature, _)| *feature == name).map(|(_, on)| on);
        }
    }
    let mut kernel_sizes = (definitions.iter())
        .filter(|(function, _)| function.calling_convention().is_entry())
        .map(|(_, own)| wave_size_of(own));
    let first = kernel_sizes.next().flatten();
    let agreed = first.filter(|size| {
        target.gpu.wave_sizes().contains(size) && kernel_sizes.all(|other| other == first)
    });
    let wave_size = settings.wave_size.or(agreed).unwrap_or(target.gpu.wave_sizes()[0]);

    let machine = Machine { triple: module.triple(), target, wave_size, code_object_version };
    let defaults = default_features(settings, &machine);
    let mut merged = FxHashMap::default();
    for (function, own) in definitions {
        let features = merged
            .entry(own)
            .or_insert_with_key(|own| for_this_llvm(&merge(&defaults, own), diagnostics));
        function.set_attribute(module, "target-features", features);
    }
    machine
}

/// Removes a function's `target-cpu`, and returns the features that do not come with that.
fn set_processor_aside(function: Function<'_>) -> String {
    let own = attribute(function, "target-features");
    let Some(cpu) = Gpu::find(&attribute(function, "target-cpu")) else { return own };
    function.remove_attribute("target-cpu");
    let default_size = wave_size_of(&own) == Some(cpu.wave_sizes()[0]);
    let comes_with_it = |name: &str| match name.starts_with("wavefrontsize") {
        true => default_size,
        false => cpu.has(name) || cpu.target_id_features().contains(&name),
    };
    let kept = split_features(&own).filter(|(name, _)| !comes_with_it(name));
    kept.map(signed).collect::<Vec<_>>().join(",")
}

/// Leaves out what this LLVM does not know. Switching that off asks for nothing, and switching it
/// on takes another engine. A feature that none of them knows stays, for the checks to find.
fn for_this_llvm(features: &str, diagnostics: &mut Vec<Diagnostic>) -> String {
    let major = api::version()[0];
    let (mut kept, mut ignored) = (Vec::new(), Vec::new());
    for (name, on) in split_features(features) {
        if is_feature_of(major, name) || (on && !is_feature(name)) {
            kept.push(signed((name, on)));
        } else if on {
            let message = match is_feature_of(major - 1, name) {
                true => say::feature_removed(major, name),
                false => say::feature_too_new(major, name),
            };
            diagnostics.push(Diagnostic::error(Code::UnknownFeature, message));
        } else {
            ignored.push(name);
        }
    }
    if !ignored.is_empty() {
        let names = excerpt(&ignored.join(", "));
        let message = say::features_ignored(major, &names);
        diagnostics.push(Diagnostic::warning(Code::UnknownFeature, message));
    }
    kept.join(",")
}

fn merge(defaults: &[String], own: &str) -> String {
    let own_size = wave_size_of(own);
    let is_set = |default: &str| match default[1..].starts_with("wavefrontsize") {
        true => own_size.is_some(),
        false => split_features(own).any(|(name, _)| name == &default[1..]),
    };
    let mut features: Vec<_> =
        defaults.iter().filter(|default| !is_set(default)).cloned().collect();
    // `-wavefrontsize32` alone would leave LLVM with no size at all.
    features.extend(
        own_size.map(|size| format!("+wavefrontsize{size}")).filter(|size| !own.contains(size)),
    );
    // Each once, with its last setting, so that their number is bounded by what LLVM knows.
    let last: FxHashMap<_, _> =
        split_features(own).enumerate().map(|(at, (name, _))| (name, at)).collect();
    let standing = split_features(own).enumerate().filter(|(at, (name, _))| last[name] == *at);
    features.extend(standing.map(|(_, feature)| signed(feature)));
    features.join(",")
}

/// Replaces what LLVM would abort on: other processors, their features, and unknown features.
/// The checks have refused those wherever they matter.
pub fn enforce(module: &Module, machine: &Machine) {
    let gpu = machine.target.gpu;
    let mut replacements = FxHashMap::default();
    for function in module.functions().filter(|function| !function.is_declaration()) {
        let own = ["target-cpu", "target-features"].map(|name| attribute(function, name));
        let is_foreign = own[0] != gpu.name();
        let features =
            replacements.entry(own).or_insert_with_key(|[cpu, own]| replacement(cpu, own, machine));
        if let Some(features) = features {
            function.set_attribute(module, "target-features", features);
        }
        if is_foreign {
            function.set_attribute(module, "target-cpu", gpu.name());
        }
    }
}

/// `None` if a function's own features can stay.
fn replacement(cpu: &str, own: &str, machine: &Machine) -> Option<String> {
    let gpu = machine.target.gpu;
    let foreign = Gpu::find(cpu).filter(|own| own.name() != gpu.name());
    let keep = |&(name, _): &(&str, bool)| {
        is_feature(name) && (gpu.accepts(name) || !foreign.is_some_and(|cpu| cpu.accepts(name)))
    };
    (!split_features(own).all(|feature| keep(&feature))).then(|| {
        let kept: Vec<_> = split_features(own).filter(keep).map(signed).collect();
        merge(&[format!("+wavefrontsize{}", machine.wave_size)], &kept.join(","))
    })
}

fn signed((name, on): (&str, bool)) -> String {
    format!("{}{name}", if on { '+' } else { '-' })
}

fn attribute(function: Function<'_>, name: &str) -> String {
    crate::lift::text(function.string_attribute(name).unwrap_or_default())
}
