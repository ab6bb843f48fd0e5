//! Where the supported LLVMs spell one thing differently. The passes see LLVM 22's spelling.

use crate::api::{self, Function, Module};

const UNIFORM: &str = "uniform-work-group-size";

/// LLVM 23 takes that attribute's presence for true, whatever its value.
fn uniform_is_a_flag() -> bool {
    api::version()[0] >= 23
}

/// Whether every work-group of a launch is full.
pub fn has_uniform_groups(kernel: Function<'_>) -> bool {
    kernel.string_attribute(UNIFORM).is_some_and(|value| uniform_is_a_flag() || value == b"true")
}

/// Sets an attribute, given in LLVM 22's spelling, so that this LLVM takes it to mean the same.
pub fn set_attribute<'m>(module: &'m Module, function: Function<'m>, name: &str, value: &str) {
    match (name, value) {
        (UNIFORM, "false") if uniform_is_a_flag() => function.remove_attribute(name),
        (UNIFORM, _) if uniform_is_a_flag() => function.set_attribute(module, name, ""),
        _ => function.set_attribute(module, name, value),
    }
}

/// Whether it has an earlier LLVM's spelling. This LLVM upgrades those in bitcode, but in text it
/// keeps them as strings that mean nothing, or the opposite.
pub fn has_earlier_spelling(function: Function<'_>) -> bool {
    let is_earlier = |(name, value): (&[u8], &[u8])| {
        name.starts_with(b"denormal-fp-math") || (name == UNIFORM.as_bytes() && !value.is_empty())
    };
    api::version()[0] >= 23 && function.string_attributes().any(is_earlier)
}
