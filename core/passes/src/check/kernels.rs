//! Checks that there are kernels, and that a runtime could find each by its name.

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    Code, Diagnostic, Phrase, say,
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
            let message =
                say::graphics_shader(function.name(), function.calling_convention.keyword());
            check.refuse(Code::CallingConvention, function, message);
        }
    }
    let open = settings.world == World::Open;
    let is_library = open && (settings.goal != Goal::Hsaco || !check.functions().is_empty());
    if !has_entry && !is_library && !settings.kernels_optional {
        let message = match module.functions.is_empty() && module.variables.is_empty() {
            true => say::empty_module(),
            false => say::no_kernel(),
        };
        let advice = say::emit_object();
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
            let message = say::descriptor_name_taken(name);
            check.refuse(Code::KernelName, kernel, message);
        }
        if let Some(why) = why_not_exported(kernel) {
            let message = match kernel.symbol.linkage {
                Linkage::Private => say::kernel_private(name),
                _ => say::kernel_not_exported(name, why),
            };
            check.refuse(Code::KernelNotExported, kernel, message);
        }
    }
}

fn name_problem(kernel: &Function) -> Option<Phrase> {
    let name = kernel.name();
    let problem = match name.as_bytes() {
        [] => return Some(say::kernel_unnamed()),
        _ if kernel.symbol.raw_name.is_some() => say::is_not_utf8(),
        [1, ..] => say::starts_verbatim(),
        [b'.', b'L', ..] => say::starts_like_label(),
        _ if name.contains('@') => say::has_version_mark(),
        _ => return None,
    };
    Some(say::bad_kernel_name(name, &problem))
}

fn why_not_exported(kernel: &Function) -> Option<&'static str> {
    match kernel.symbol.linkage {
        _ if kernel.has_runtime_handle => None,
        Linkage::Internal => Some("internal"),
        Linkage::Private => Some("private"),
        Linkage::AvailableExternally => Some("available_externally"),
        _ => kernel.symbol.hidden.then_some("hidden"),
    }
}
