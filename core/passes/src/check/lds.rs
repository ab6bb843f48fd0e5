//! Checks each kernel's LDS against the GPU's, and says which variables add up to too much.
//!
//! The sum leaves out padding and indirect calls, so it never refuses a kernel that fits. LLVM
//! refuses those that only just do not, but its count wraps at 32 bits.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    Code, Diagnostic, say,
    view::{AddressSpace, ConstantKind, Function, FunctionId, Module, Operand, VariableId},
};

use super::Check;

const MAX_NAMED_VARIABLES: usize = 8;

pub(super) fn check(check: &mut Check<'_>) {
    let (module, gpu) = (check.module, check.machine.target.gpu);
    let limit = u64::from(gpu.lds_bytes());
    let variables: Vec<_> = (module.variables.iter())
        .filter(|(id, each)| each.space == AddressSpace::LDS && check.reach.variables.contains(*id))
        .map(|(id, _)| id)
        .collect();
    if total(module, variables.iter().copied()) <= limit {
        return;
    }

    let uses: FxHashMap<_, _> =
        module.definitions().map(|(id, function)| (id, Uses::of(module, function))).collect();
    let mut blamed = FxHashSet::default();
    for (id, kernel) in module.kernels() {
        let mut found = reached_variables(id, &uses);
        let used = total(module, found.iter().map(|(variable, _)| *variable));
        if used <= limit {
            continue;
        }
        blamed.extend(found.iter().map(|(variable, _)| *variable));
        found.sort_by_key(|(variable, _)| Reverse(module.variables[*variable].size));
        let describe = |&(variable, user): &(VariableId, FunctionId)| {
            let (variable, through) = (&module.variables[variable], module.functions[user].name());
            let through = (user != id).then(|| say::used_through(through));
            say::lds_variable(&variable.symbol.name, variable.size, through)
        };
        let mut parts: Vec<_> = found.iter().take(MAX_NAMED_VARIABLES).map(describe).collect();
        if found.len() > parts.len() {
            parts.push(say::more(found.len() - parts.len()));
        }
        let message = say::kernel_exceeds_lds(kernel.name(), used, gpu.name(), limit, parts);
        check.refuse(Code::LdsLimit, kernel, message);
    }
    for id in variables.into_iter().filter(|id| !blamed.contains(id)) {
        let variable = &module.variables[id];
        if variable.size > limit {
            let (name, size) = (&variable.symbol.name, variable.size);
            let message = say::variable_exceeds_lds(name, size, gpu.name(), limit);
            check.report(Diagnostic::error(Code::LdsLimit, message));
        }
    }
}

fn total(module: &Module, variables: impl Iterator<Item = VariableId>) -> u64 {
    variables.fold(0, |sum, variable| sum.saturating_add(module.variables[variable].size))
}

/// What one function names itself.
#[derive(Default)]
struct Uses {
    callees: Vec<FunctionId>,
    variables: Vec<VariableId>,
}

impl Uses {
    fn of(module: &Module, function: &Function) -> Self {
        let mut uses = Self::default();
        let mut pending = Vec::new();
        for value in function.values.values() {
            uses.callees.extend(module.callee(value));
            pending.extend(value.operands.iter().filter_map(|operand| match operand {
                Operand::Constant(constant) => Some(*constant),
                Operand::Value(_) => None,
            }));
        }
        uses.callees.sort_unstable();
        uses.callees.dedup();
        let mut seen = FxHashSet::default();
        while let Some(constant) = pending.pop() {
            match &module.constants[constant].kind {
                _ if !seen.insert(constant) => {}
                ConstantKind::Variable(id) if module.variables[*id].space == AddressSpace::LDS => {
                    uses.variables.push(*id);
                }
                kind => pending.extend(kind.operands()),
            }
        }
        uses
    }
}

/// Each variable with the nearest function that uses it.
fn reached_variables(
    kernel: FunctionId,
    uses: &FxHashMap<FunctionId, Uses>,
) -> Vec<(VariableId, FunctionId)> {
    let (mut functions, mut variables) = (FxHashSet::from_iter([kernel]), FxHashSet::default());
    let (mut queue, mut next, mut found) = (vec![kernel], 0, Vec::new());
    while let Some(&function) = queue.get(next) {
        next += 1;
        let Some(uses) = uses.get(&function) else { continue };
        let new = uses.variables.iter().filter(|variable| variables.insert(**variable));
        found.extend(new.map(|&variable| (variable, function)));
        queue.extend(uses.callees.iter().filter(|callee| functions.insert(**callee)));
    }
    found
}
