//! Checks that whatever is used is defined. No loader will supply it later.

use wavesmith_ir::{
    Code, Diagnostic, Severity,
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
            let message = format!("@{name} is no intrinsic that this LLVM knows ({path})");
            check.report(Diagnostic::error(Code::UnknownIntrinsic, message));
        } else if let Some(severity) = severity {
            let message = format!("undefined function @{name} ({path})");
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
            let message = format!("undefined variable @{name}");
            check.report(
                Diagnostic::new(severity, Code::UndefinedSymbol, message).note(advice(name)),
            );
        }
    }
}

fn advice(name: &str) -> &'static str {
    if name.starts_with("__ocml_") || name.starts_with("__ockl_") {
        "it belongs to ROCm's device libraries: pass them with --link, or start the server with \
         --device-libs or WAVESMITH_DEVICE_LIBS set to their folder"
    } else if name == "__printf_alloc" || name == "printf" {
        "printf needs the OpenCL device library, opencl.bc; HIP's printf is expanded by clang"
    } else {
        "a code object has no C library and no dynamic linking: define it, or pass a library \
         that does with --link"
    }
}
