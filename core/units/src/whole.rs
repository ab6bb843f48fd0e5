//! Finds what keeps a module in one piece, where that shows in the view.

use rustc_hash::FxHashSet;
use wavesmith_ir::view::{AddressSpace, ConstantKind, Linkage, Module};

/// Data is several times larger as text, and gains nothing from being cut.
const MAX_DATA_BYTES: u64 = 8 << 20;

/// `None` if nothing does.
pub fn why_whole(module: &Module) -> Option<&'static str> {
    let variables = || module.variables.values();
    let data = variables().filter(|variable| {
        let initializer = variable.initializer.map(|id| &module.constants[id].kind);
        matches!(initializer, Some(ConstantKind::Other | ConstantKind::Aggregate(_)))
    });
    if module.has_assembly {
        Some("the module has module-level assembly, which any kernel may depend on")
    } else if variables()
        .any(|each| each.symbol.linkage == Linkage::Appending && !each.is_used_list())
    {
        Some("the module has constructors, destructors or another list of symbols")
    } else if variables().any(|variable| variable.space == AddressSpace::REGION) {
        Some("the module has variables in GDS, whose layout all kernels share")
    } else if data.fold(0, |sum: u64, variable| sum.saturating_add(variable.size)) > MAX_DATA_BYTES
    {
        Some("the module is mostly data")
    } else if module.kernels().any(|(_, kernel)| kernel.has_runtime_handle) {
        Some("kernels enqueue other kernels")
    } else if assembly_has_symbols(module) {
        Some("inline assembly defines or names a symbol")
    } else {
        None
    }
}

fn assembly_has_symbols(module: &Module) -> bool {
    let mut texts = module
        .constants
        .values()
        .filter_map(|constant| match &constant.kind {
            ConstantKind::Assembly(assembly) => Some(assembly.text.as_str()),
            _ => None,
        })
        .peekable();
    if texts.peek().is_none() {
        return false;
    }
    let functions = module.functions.values().map(|function| &function.symbol);
    let symbols = functions.chain(module.variables.values().map(|variable| &variable.symbol));
    let names: FxHashSet<_> =
        symbols.map(|symbol| symbol.name.as_str()).filter(|name| !name.is_empty()).collect();
    let is_separator =
        |character: char| !character.is_ascii_alphanumeric() && !"_.$".contains(character);
    texts.any(|text| {
        text.lines().any(defines_something)
            || text.split(is_separator).any(|word| names.contains(word))
    })
}

/// A directive, an assignment, or a label other than a numbered one.
fn defines_something(line: &str) -> bool {
    let statement = line.split(';').next().unwrap_or_default().trim_start();
    let first = statement.split_whitespace().next().unwrap_or_default();
    let is_label =
        first.split_once(':').is_some_and(|(label, _)| !label.bytes().all(|b| b.is_ascii_digit()));
    statement.starts_with('.') || is_label || statement.contains('=')
}
