//! Reduces a module to the kernels that a request names.
//!
//! What they refer to stays, other kernels included. So do the variables that a host can look up and,
//! in an open world, the exported functions. So do the kernels that the runtime launches unasked.

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    Code, Diagnostic,
    naming::Names,
    say,
    settings::{Settings, World},
    view::{AddressSpace, USED_LISTS},
};

use super::linkage::{keep, keep_for_host, reached_from, words_of_assembly};
use crate::{
    api::{Module, Symbol, TargetMachine, Value, opcode},
    messages,
};

/// The verifier refuses a cycle of aliases, so this only spares a long walk.
const MAX_ALIASES: usize = 256;

pub fn reduce(
    module: &mut Module,
    machine: &TargetMachine,
    settings: &Settings,
) -> Result<(), Diagnostic> {
    release_unwanted(module, settings)?;
    machine
        .run_passes(module, "globaldce")
        .map_err(|complaint| messages::ours(say::kernels_not_left_out(), &complaint))
}

/// Makes internal what is not wanted, so that nothing holds on to it.
fn release_unwanted<'m>(module: &'m Module, settings: &Settings) -> Result<(), Diagnostic> {
    let kernels: Vec<_> = module.symbols().filter(|&symbol| is_kernel(symbol.value())).collect();
    let names = Names::new(kernels.iter().map(|each| String::from_utf8_lossy(each.name())));
    let find = |name: &String| Ok(kernels[names.find(name, "kernel", Code::UnknownKernel)?]);
    let wanted = settings.kernels.iter().map(find).collect::<Result<FxHashSet<_>, Diagnostic>>()?;

    module.variables().filter(|variable| variable.is_used()).for_each(keep_for_host);
    let assembly = words_of_assembly(module);
    // Constructors, destructors, and OpenCL's blocks, which are enqueued through a handle.
    let is_for_runtime = |symbol: Symbol<'m>| {
        symbol.as_function().is_some_and(|kernel| {
            ["device-init", "device-fini"]
                .iter()
                .any(|kind| kernel.string_attribute(kind).is_some())
                || kernel.metadata(module, "associated").is_some()
        })
    };
    let stays = |symbol: Symbol<'m>| wanted.contains(&symbol) || is_for_runtime(symbol);
    let is_root = |symbol: &Symbol<'m>| match base(symbol.value()).as_variable() {
        _ if is_kernel(symbol.value()) => stays(*symbol),
        _ if symbol.linkage().is_local() => false,
        Some(variable) => {
            !is_used_list(*symbol) && variable.ty().space() != Some(AddressSpace::LDS)
        }
        None => settings.world == World::Open || assembly.may_name(symbol.name()),
    };
    let lists: Vec<_> = module.variables().filter(|list| is_used_list(**list)).collect();
    let listed = lists.iter().filter_map(|list| list.initializer()).flat_map(Value::operands);
    let roots = module.symbols().filter(is_root).map(Symbol::value);
    let reached = reached_from(roots.chain(listed.filter(|&each| !is_kernel(each))));

    let is_alias: FxHashSet<_> = module.aliases().map(Symbol::value).collect();
    let refers = |user: Value<'m>| {
        let holder = user.as_instruction().map_or(user, |each| each.function().value());
        reached.contains(&holder) && !is_alias.contains(&user)
    };
    let code = module.functions().map(|function| *function).chain(module.aliases());
    for symbol in code.filter(|symbol| !symbol.is_declaration()) {
        let only_lends_body =
            || is_kernel(symbol.value()) && !stays(symbol) && !symbol.users().any(refers);
        if !reached.contains(&symbol.value()) || only_lends_body() {
            symbol.internalise();
        } else if wanted.contains(&symbol) {
            keep(symbol);
        }
    }
    for list in lists {
        let keeps = |each| reached.contains(&without_cast(each));
        if list.initializer().is_some_and(|all| all.operands().any(keeps)) {
            list.retain_elements(module, keeps);
        } else if !list.is_used() {
            list.erase();
        }
    }
    // Nothing holds on to such a kernel, so the later check would never see it.
    let local = wanted.iter().filter(|kernel| kernel.linkage().is_local() && !kernel.is_used());
    match local.map(|kernel| kernel.name()).min() {
        Some(name) => {
            let name = String::from_utf8_lossy(name);
            let message = say::kernel_not_exported(&name, "internal");
            Err(Diagnostic::error(Code::KernelNotExported, message).in_function(&name))
        }
        None => Ok(()),
    }
}

fn is_used_list(symbol: Symbol<'_>) -> bool {
    USED_LISTS.iter().any(|name| name.as_bytes() == symbol.name())
}

/// Whether it is a kernel with a body, or another name for one.
fn is_kernel(value: Value<'_>) -> bool {
    base(value).as_function().is_some_and(|each| each.is_kernel() && !each.is_declaration())
}

/// The function or variable that a symbol, or a constant made from one, stands for.
fn base<'m>(value: Value<'m>) -> Value<'m> {
    let is_object = |each: &Value<'_>| each.as_function().is_some() || each.as_variable().is_some();
    let inner = |each: &Value<'m>| (!is_object(each)).then(|| each.operand(0))?;
    let steps = std::iter::successors(Some(value), inner);
    steps.take(MAX_ALIASES).find(is_object).unwrap_or(value)
}

fn without_cast(value: Value<'_>) -> Value<'_> {
    let is_cast = value.expression_opcode() == Some(opcode::ADDRSPACECAST);
    value.operand(0).filter(|_| is_cast).unwrap_or(value)
}
