//! Checks that whatever is used is defined. No loader will supply it later.

use wavesmith_ir::{
    Code, Diagnostic, Phrase, Severity, say,
    settings::{Goal, World},
    view::AddressSpace,
};

use super::Check;

pub(super) fn check(check: &mut Check<'_>) {
    let module = check.module;
    let severity = match (check.settings.goal, check.settings.world) {
        // The assembly may define them. The linker will tell.
        _ if module.has_assembly => None,
        (Goal::Hsaco, _) => Some(Severity::Error),
        (_, World::Closed) => Some(Severity::Warning),
        (_, World::Open) => None,
    };
    for (id, function) in &module.functions {
        let is_supplied = function.is_defined() || function.intrinsic.is_some();
        if is_supplied || !check.reach.functions.contains(id) {
            continue;
        }
        let (name, path) = (function.name(), check.reach.describe_path(module, id));
        if name.starts_with("llvm.") {
            let message = say::unknown_intrinsic(name, &path);
            check.report(Diagnostic::error(Code::UnknownIntrinsic, message));
        } else if let Some(severity) = severity {
            let message = say::undefined_function(name, &path);
            check.report(
                Diagnostic::new(severity, Code::UndefinedSymbol, message).note(advice(name)),
            );
        }
    }
    // Another unit may define a variable, so for a code object only the linker can tell.
    let Some(severity) = severity.filter(|_| check.settings.goal != Goal::Hsaco) else { return };
    for (id, variable) in &module.variables {
        // LDS that is only declared is sized at launch.
        let is_supplied = variable.initializer.is_some() || variable.space == AddressSpace::LDS;
        if !is_supplied && check.reach.variables.contains(id) {
            let name = &variable.symbol.name;
            let message = say::undefined_variable(name);
            check.report(
                Diagnostic::new(severity, Code::UndefinedSymbol, message).note(advice(name)),
            );
        }
    }
}

fn advice(name: &str) -> Phrase {
    if name.starts_with("__ocml_") || name.starts_with("__ockl_") {
        say::pass_device_libraries()
    } else if name == "__printf_alloc" || name == "printf" {
        say::link_printf()
    } else {
        say::define_or_link()
    }
}
