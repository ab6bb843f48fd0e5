//! Decides which symbols can be seen from outside.
//!
//! - `linkonce` becomes `weak` where LLVM must not delete a function. They link alike.
//! - In a closed world a function or its alias becomes internal if it is defined, is no entry
//!   point, and is not named in assembly. Nothing is linked later, so this body is the one that runs.
//! - A control of the device libraries becomes internal if it is constant and the host does not
//!   set it.

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    assembly::Words,
    settings::{Settings, World},
    view::{AddressSpace, Linkage},
};

use crate::api::{Function, Module, Symbol, Value, Variable};

pub fn settle(module: &Module, settings: &Settings) {
    // Nothing refers to a kernel, and without the optimiser LLVM's own tools keep every function.
    let keep_all =
        settings.goal.is_analysis() || (settings.world == World::Open && !settings.optimises());
    for function in module.functions().filter(|function| keep_all || function.is_kernel()) {
        keep(*function);
    }
    name_the_unnamed(module);
    if settings.world == World::Closed {
        internalise(module, settings);
    }
}

/// Reports and stamps know functions by name, and units share variables by name. No symbol may be
/// left for a later step to name, since only here does LLVM see to it that the names differ. A
/// kernel without a name is refused.
fn name_the_unnamed(module: &Module) {
    for (index, symbol) in module.symbols().enumerate().filter(|(_, each)| each.name().is_empty()) {
        match symbol.as_function() {
            Some(function) if function.is_kernel() => {}
            Some(_) => symbol.set_name(format!("__unnamed_{index}").as_bytes()),
            // A unit takes this kind of suffix off, so that its key does not depend on it.
            None => symbol.set_name(format!("__unnamed.{index}").as_bytes()),
        }
    }
}

/// Variables stay as they are: the host finds them by name, and code can read LDS by its offset.
fn internalise(module: &Module, settings: &Settings) {
    let assembly = words_of_assembly(module);
    // An analysis covers functions that no kernel reaches, so those must outlive the optimiser.
    let reached = settings.goal.is_analysis().then(|| reached_from_entries(module));
    let is_private = |symbol: Symbol<'_>| {
        !symbol.is_declaration()
            && !assembly.may_name(symbol.name())
            && reached.as_ref().is_none_or(|reached| reached.contains(&symbol.value()))
    };
    let is_callee = |function: &Function<'_>| !function.calling_convention().is_entry();

    for alias in module.aliases().filter(|&alias| is_private(alias)) {
        if let Some(function) = alias.operand(0).and_then(Value::as_function).filter(is_callee) {
            alias.replace_uses_with(function.value());
            alias.internalise();
        }
    }
    for function in module.functions().filter(is_callee).filter(|function| is_private(**function)) {
        function.internalise();
    }
    for variable in module.variables().filter(|variable| is_private(**variable)) {
        let is_control = variable.name().starts_with(b"__oclc_")
            && variable.is_read_only()
            && !variable.is_externally_initialized();
        // LDS with a value is refused if any code uses it, and must otherwise be deleted.
        let is_preset = variable.ty().space() == Some(AddressSpace::LDS)
            && variable.initializer().is_some_and(|value| !value.is_undef());
        if is_control || is_preset {
            variable.internalise();
        }
    }
}

/// Keeps a variable that a host may look up, even if no code is left that uses it.
pub fn keep_for_host(variable: Variable<'_>) {
    let is_for_host = (variable.is_externally_initialized() || !variable.is_read_only())
        && !variable.is_hidden()
        && variable.initializer().is_some_and(|value| !value.is_undef());
    if is_for_host {
        keep(*variable);
    }
}

/// LLVM deletes a `linkonce` symbol that nothing refers to. `weak` is the same in ELF.
pub fn keep(symbol: Symbol<'_>) {
    match symbol.linkage() {
        Linkage::LinkOnce => symbol.set_linkage(Linkage::Weak),
        Linkage::LinkOnceOdr => symbol.set_linkage(Linkage::WeakOdr),
        _ => {}
    }
}

pub fn words_of_assembly(module: &Module) -> Words {
    let mut words = Words::default();
    words.add(module.assembly());
    let calls = module.instructions().filter(|each| each.is_call());
    for assembly in calls.filter_map(|call| call.operands().next_back()?.as_assembly()) {
        words.add(assembly.text.as_bytes());
    }
    words
}

fn reached_from_entries(module: &Module) -> FxHashSet<Value<'_>> {
    let entries = module.functions().filter(|function| function.calling_convention().is_entry());
    reached_from(entries.map(|function| function.value()))
}

/// The symbols and other constants that `roots` refer to, directly or not.
pub fn reached_from<'m>(roots: impl IntoIterator<Item = Value<'m>>) -> FxHashSet<Value<'m>> {
    let mut pending = Vec::from_iter(roots);
    let mut reached: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(value) = pending.pop() {
        let body = value.as_function().into_iter().flat_map(Function::instructions);
        let operands = value.operands().chain(body.flat_map(|each| each.operands()));
        pending.extend(operands.filter(|&each| each.is_constant() && reached.insert(each)));
    }
    reached
}
