//! Checks variables and types: their sizes, and what a GPU cannot give them.

use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    code_object::MAX_LOADED_BYTES,
    say,
    settings::{MAX_OUTPUT_BYTES, MAX_TYPE_DEPTH},
    view::{AddressSpace, ConstantId, ConstantKind, SecondaryMap, Variable, VariableId},
};

use super::Check;

pub(super) fn check(check: &mut Check<'_>) {
    let module = check.module;
    let depth = module.types.values().map(|ty| ty.depth).max().unwrap_or(0);
    if depth > MAX_TYPE_DEPTH {
        let message = say::type_nested_too_deeply(depth, MAX_TYPE_DEPTH);
        check.report(Diagnostic::error(Code::SizeLimit, message));
    }

    let mut loaded = Vec::new();
    let mut stored = Vec::new();
    for (id, variable) in &module.variables {
        if !check.reach.variables.contains(id) {
            continue;
        }
        let name = &variable.symbol.name;
        if variable.thread_local {
            let message = say::thread_local(name);
            check.report(Diagnostic::error(Code::Unsupported, message));
        }
        let lds_bytes = check.machine.target.gpu.lds_bytes();
        if variable.space == AddressSpace::LDS && variable.alignment > lds_bytes {
            let message = say::lds_overaligned(name, variable.alignment, lds_bytes);
            check.report(Diagnostic::error(Code::LdsLimit, message));
        }
        let Some(initializer) = variable.initializer else { continue };
        let initializer = &module.constants[initializer].kind;
        let is_unset = matches!(initializer, ConstantKind::Undef | ConstantKind::Poison);
        if variable.space == AddressSpace::LDS || variable.space == AddressSpace::REGION {
            if !is_unset {
                let message = say::initialized_lds(name, variable.space);
                check.report(Diagnostic::error(Code::Unsupported, message));
            }
            continue;
        }
        loaded.push(variable);
        if variable.constant || !(is_unset || matches!(initializer, ConstantKind::Zero)) {
            stored.push(variable);
        }
    }
    if !check_total(check, &loaded, MAX_LOADED_BYTES, say::once_loaded()) {
        check_total(check, &stored, MAX_OUTPUT_BYTES, say::in_code_object());
    }
}

/// Only a variable that is still there counts, since the optimiser may fold all loads from it.
pub(super) fn check_survivors(check: &mut Check<'_>) {
    let module = check.module;
    for (id, variable) in &module.variables {
        if variable.space == AddressSpace::PRIVATE && check.reach.variables.contains(id) {
            let name = &variable.symbol.name;
            let message = say::private_variable(name);
            let advice = say::move_private_variable();
            check.report(Diagnostic::error(Code::AddressSpace, message).note(advice));
        }
    }

    // For each constant, a variable in it that has no address until a kernel runs.
    let mut held: SecondaryMap<ConstantId, Option<VariableId>> = SecondaryMap::new();
    for (id, constant) in &module.constants {
        held[id] = match &constant.kind {
            ConstantKind::Variable(variable) => Some(*variable).filter(|&variable| {
                matches!(module.variables[variable].space, AddressSpace::LDS | AddressSpace::REGION)
            }),
            kind => kind.operands().iter().find_map(|&operand| held[operand]),
        };
    }
    for variable in module.variables.values().filter(|each| !each.symbol.name.starts_with("llvm."))
    {
        let Some(target) = variable.initializer.and_then(|initializer| held[initializer]) else {
            continue;
        };
        let (holder, target) = (&variable.symbol.name, &module.variables[target]);
        let message = say::holds_lds_address(holder, &target.symbol.name, target.space);
        let advice = say::store_address_later();
        check.report(Diagnostic::error(Code::Unsupported, message).note(advice));
    }
}

/// Returns whether it reported an error.
fn check_total(check: &mut Check<'_>, variables: &[&Variable], limit: u64, place: Phrase) -> bool {
    let total = variables.iter().fold(0, |sum: u64, variable| sum.saturating_add(variable.size));
    let largest = variables.iter().max_by_key(|variable| variable.size);
    let Some(largest) = largest.filter(|_| total > limit) else { return false };
    let message =
        say::variables_too_large(total, &place, limit, &largest.symbol.name, largest.size);
    check.report(Diagnostic::error(Code::SizeLimit, message));
    true
}
