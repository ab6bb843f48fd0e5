//! Refuses alignments that would pad the output beyond reason. LLVM writes all of that padding.

use wavesmith_ir::{Code, Diagnostic, say, view::AddressSpace};

use crate::api::{Module, Symbol};

const MAX_BYTES: u64 = 64 << 20;

/// LDS takes no room in the output, and is checked against the GPU's own, as far as the view shows.
pub fn check(module: &Module) -> Option<Diagnostic> {
    let variables = module.variables().filter(|each| !each.is_declaration());
    let variables =
        variables.map(|each| (*each, each.exact_alignment(module))).filter(|(each, bytes)| {
            each.ty().space() != Some(AddressSpace::LDS) || u32::try_from(*bytes).is_err()
        });
    let functions = module.functions().map(|each| (*each, each.alignment().into()));
    let (symbol, bytes): (Symbol<'_>, u64) =
        variables.chain(functions).find(|(_, bytes)| *bytes > MAX_BYTES)?;
    let name = String::from_utf8_lossy(symbol.name());
    let message = say::alignment_too_large(&name, bytes, MAX_BYTES);
    Some(Diagnostic::error(Code::SizeLimit, message).note(say::allocate_aligned()))
}
