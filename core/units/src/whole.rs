//! Finds what keeps a module in one piece, where that shows in the view.

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    Phrase,
    assembly::Words,
    say,
    view::{AddressSpace, ConstantKind, EntitySet, Linkage, Module, Opcode, Symbol},
};

/// Data is several times larger as text, and gains nothing from being cut.
const MAX_DATA_BYTES: u64 = 8 << 20;

const KNOWN_SPACES: [AddressSpace; 4] =
    [AddressSpace::FLAT, AddressSpace::GLOBAL, AddressSpace::LDS, AddressSpace::CONSTANT];

/// LLVM's named metadata that means the same when each unit has it.
const REPEATABLE_METADATA: &[&str] = &[
    "llvm.dbg.cu",
    "llvm.module.flags",
    "llvm.ident",
    "llvm.commandline",
    "llvm.errno.tbaa",
    "llvm.linker.options",
    "llvm.dependent-libraries",
];

/// `None` if nothing does.
pub fn why_whole(module: &Module) -> Option<Phrase> {
    let variables = || module.variables.values();
    if module.has_assembly {
        Some(say::whole_for_assembly())
    } else if variables()
        .any(|each| each.symbol.linkage == Linkage::Appending && !each.is_used_list())
    {
        Some(say::whole_for_lists())
    } else if variables().any(|variable| variable.space == AddressSpace::REGION) {
        Some(say::whole_for_gds())
    } else if variables().any(|variable| !KNOWN_SPACES.contains(&variable.space)) {
        Some(say::whole_for_address_space())
    } else if variables().any(|each| each.symbol.name.starts_with("llvm.") && !each.is_used_list())
    {
        Some(say::whole_for_llvm_variable())
    } else if symbols(module).any(|symbol| symbol.name.starts_with('\x01')) {
        Some(say::whole_for_verbatim_name())
    } else if has_distance_in_data(module) {
        Some(say::whole_for_distance())
    } else if attributes_name_functions(module) {
        Some(say::whole_for_attribute())
    } else if data_bytes(module) > MAX_DATA_BYTES {
        Some(say::whole_for_data())
    } else if module.kernels().any(|(_, kernel)| kernel.has_runtime_handle) {
        Some(say::whole_for_enqueue())
    } else if assembly_has_symbols(module) {
        Some(say::whole_for_assembly_symbol())
    } else if module.aliases.iter().any(|alias| !alias.symbol.linkage.is_local())
        || module.constants.values().any(|each| matches!(each.kind, ConstantKind::Alias(_)))
    {
        Some(say::whole_for_aliases())
    } else if variables().any(|variable| variable.symbol.is_unusual) {
        Some(say::whole_for_unusual_variable())
    } else if module.functions.values().any(|function| is_unusual_code(&function.symbol)) {
        Some(say::whole_for_unusual_function())
    } else if symbols(module).any(is_section_bound) {
        Some(say::whole_for_section_bounds())
    } else if module.named_metadata.iter().any(|name| name == "llvm.printf.fmts") {
        Some(say::whole_for_printf())
    } else if module.named_metadata.iter().any(|name| may_concern_all(name)) {
        Some(say::whole_for_metadata())
    } else if module.dwarf_version.is_some_and(|version| matches!(version, 1..=3))
        && module.named_metadata.iter().any(|name| name == "llvm.dbg.cu")
    {
        Some(say::whole_for_old_dwarf())
    } else if module.functions.values().any(|each| each.name().starts_with("__kmpc_")) {
        Some(say::whole_for_openmp())
    } else {
        None
    }
}

/// The size of the variables whose values LLVM would print in full.
pub fn data_bytes(module: &Module) -> u64 {
    let data = module.variables.values().filter(|variable| {
        let initializer = variable.initializer.map(|id| &module.constants[id].kind);
        matches!(initializer, Some(ConstantKind::Other | ConstantKind::Aggregate(_)))
    });
    data.fold(0, |sum, variable| sum.saturating_add(variable.size))
}

fn symbols(module: &Module) -> impl Iterator<Item = &Symbol> {
    let functions = module.functions.values().map(|function| &function.symbol);
    functions.chain(module.variables.values().map(|variable| &variable.symbol))
}

/// Code cannot ask for the bounds of a section with a dot in its name.
fn is_unusual_code(function: &Symbol) -> bool {
    function.is_unusual || function.section.as_ref().is_some_and(|name| !name.starts_with(".text"))
}

fn is_section_bound(symbol: &Symbol) -> bool {
    symbol.name.starts_with("__start_") || symbol.name.starts_with("__stop_")
}

/// LLVM acts on no other named metadata of a front end's.
fn may_concern_all(metadata: &str) -> bool {
    (metadata.starts_with("llvm.") || metadata.starts_with("amdgpu."))
        && !REPEATABLE_METADATA.contains(&metadata)
}

/// The assembler works such a distance out from its own object, where a symbol may be missing, or
/// be a copy that the linker does not pick.
fn has_distance_in_data(module: &Module) -> bool {
    let mut has_arithmetic = EntitySet::new();
    for (id, constant) in &module.constants {
        let is_arithmetic = matches!(&constant.kind, ConstantKind::Expression { opcode, .. }
            if !matches!(opcode, Opcode::Gep(_) | Opcode::Cast(_)));
        if is_arithmetic
            || constant.kind.operands().iter().any(|&each| has_arithmetic.contains(each))
        {
            has_arithmetic.insert(id);
        }
    }
    let values = module.variables.values().filter_map(|variable| variable.initializer);
    let attached = module.functions.values().flat_map(|function| function.attached.iter().copied());
    values.chain(attached).any(|constant| has_arithmetic.contains(constant))
}

/// As `"instrument-function-entry"` does. LLVM adds the call after the module has been cut.
fn attributes_name_functions(module: &Module) -> bool {
    let callable = module.definitions().filter(|(_, function)| !function.is_kernel());
    let names: FxHashSet<_> = callable.map(|(_, function)| function.name()).collect();
    let mut values = module.functions.values().flat_map(|function| function.attributes.0.values());
    values.any(|value| !value.is_empty() && names.contains(value.as_str()))
}

fn assembly_has_symbols(module: &Module) -> bool {
    let words = words_of_assembly(module);
    !assembly(module).all(|text| text.split(['\n', '\r']).all(is_plain))
        || symbols(module).any(|symbol| words.may_name(symbol.name.as_bytes()))
}

pub(crate) fn words_of_assembly(module: &Module) -> Words {
    let mut words = Words::default();
    assembly(module).for_each(|text| words.add(text.as_bytes()));
    words
}

fn assembly(module: &Module) -> impl Iterator<Item = &str> {
    module.constants.values().filter_map(|constant| match &constant.kind {
        ConstantKind::Assembly(assembly) => Some(&assembly.text[..]),
        _ => None,
    })
}

/// Whether a line has no more than numbered labels, an instruction and a comment. Anything else may
/// define a symbol, or change how the assembler reads another function.
fn is_plain(line: &str) -> bool {
    let mut statement = line.split(';').next().unwrap_or_default().trim();
    while let Some((label, rest)) = statement.split_once(':')
        && label.trim_end().bytes().all(|byte| byte.is_ascii_digit())
    {
        statement = rest.trim_start();
    }
    let operands = statement.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let is_instruction = operands.len() < statement.len()
        && (operands.is_empty() || operands.starts_with([' ', '\t']))
        && !operands.trim_start().starts_with(':')
        && !operands.contains(['=', '"'])
        && !operands.contains("/*");
    is_instruction || statement.is_empty() || statement.starts_with("//")
}
