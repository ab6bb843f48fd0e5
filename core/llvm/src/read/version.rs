//! Settles the code object version, on which the place of every hidden kernel argument depends.

use wavesmith_ir::{Code, Diagnostic, Phrase, say, settings::Settings};

use crate::api::Module;

const FLAG: &str = "amdhsa_code_object_version";
const DEFAULT: u32 = 6;

/// Leaves the version in the module's flag, and returns it: 4, 5 or 6.
pub fn settle(module: &mut Module, settings: &Settings, diagnostics: &mut Vec<Diagnostic>) -> u32 {
    let mut refuse =
        |message: Phrase| diagnostics.push(Diagnostic::error(Code::CodeObjectVersion, message));
    let flag = module.flag(FLAG).map(|flag| {
        flag.metadata_operands().first().copied().flatten().and_then(|value| value.as_unsigned())
    });
    let version = match flag {
        None => {
            let version = settings.code_object_version.unwrap_or(DEFAULT);
            module.add_flag(FLAG, version * 100);
            version
        }
        Some(Some(flag @ (400 | 500 | 600))) => flag as u32 / 100,
        Some(other) => {
            let found = other.map_or_else(say::not_a_number, say::number);
            refuse(say::unknown_version_flag(FLAG, found));
            return DEFAULT;
        }
    };
    if let Some(requested) = settings.code_object_version.filter(|&requested| requested != version)
    {
        refuse(say::version_mismatch(requested, version));
    }
    let gpu = settings.target.gpu;
    if gpu.is_generic() && version < 6 {
        refuse(say::generic_needs_version(gpu.name(), version));
    }
    version
}
