//! Checks that there are kernels, and that a runtime could find each by its name.

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    Code, Diagnostic,
    settings::{Goal, World},
    view::{Function, Linkage},
};

use super::Check;

pub(super) fn check(check: &mut Check<'_>) {
    let (module, settings) = (check.module, check.settings);
    if settings.goal.is_analysis() {
        return;
    }
    let mut has_entry = false;
    for (_, function) in module.definitions() {
        has_entry |= function.calling_convention.is_entry();
        if function.calling_convention.is_shader() {
            let message = format!(
                "@{} is a graphics shader ({}); only compute kernels (amdgpu_kernel) are compiled",
                function.name(),
                function.calling_convention.keyword()
            );
            check.refuse(Code::CallingConvention, function, message);
        }
    }
    let open = settings.world == World::Open;
    let is_library = open && (settings.goal != Goal::Hsaco || !check.functions().is_empty());
    if !has_entry && !is_library && !settings.kernels_optional {
        let message = match module.functions.is_empty() && module.variables.is_empty() {
            true => "the module is empty, so it has no kernel",
            false => "the module has no kernel: no function is defined as amdgpu_kernel",
        };
        let advice = "to compile a library of device functions, use --emit object";
        check.report(Diagnostic::error(Code::NoKernel, message).note(advice));
    }

    let functions = module.functions.values().map(|function| &function.symbol);
    let symbols = functions
        .chain(module.variables.values().map(|variable| &variable.symbol))
        .chain(module.aliases.iter().map(|alias| &alias.symbol));
    let descriptors: FxHashSet<_> =
        symbols.filter_map(|each| each.name.strip_suffix(".kd")).collect();
    for (_, kernel) in module.kernels() {
        let name = kernel.name();
        if let Some(problem) = name_problem(kernel) {
            check.refuse(Code::KernelName, kernel, problem);
        } else if descriptors.contains(name) {
            let message =
                format!("@{name}.kd has the name that the descriptor of kernel @{name} needs");
            check.refuse(Code::KernelName, kernel, message);
        }
        if let Some(why) = why_not_exported(kernel) {
            let message = format!("kernel @{name} is {why}, so no runtime could find it");
            check.refuse(Code::KernelNotExported, kernel, message);
        }
    }
}

fn name_problem(kernel: &Function) -> Option<String> {
    let name = kernel.name();
    let problem = match name.as_bytes() {
        [] => return Some("a kernel name is missing: the kernel is only numbered".to_owned()),
        _ if kernel.symbol.raw_name.is_some() => "is not valid UTF-8, which the metadata must be",
        [1, ..] => "starts with \\01, which the symbol drops and the metadata keeps",
        [b'.', b'L', ..] => "starts with .L, which marks a label that is left out of the symbols",
        _ if name.contains('@') => "has an @, which the linker takes for the start of a version",
        _ => return None,
    };
    Some(format!("the kernel name {name:?} {problem}"))
}

fn why_not_exported(kernel: &Function) -> Option<&'static str> {
    match kernel.symbol.linkage {
        _ if kernel.has_runtime_handle => None,
        Linkage::Internal => Some("internal"),
        Linkage::Private => Some("private (internal to the module)"),
        Linkage::AvailableExternally => Some("available_externally"),
        _ => kernel.symbol.hidden.then_some("hidden"),
    }
}
