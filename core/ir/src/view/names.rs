//! The parts of names that mean nothing.

/// Opens the name of clang's mark of a translation unit. No runtime reads that variable, and the rest of
/// its name changes with the path and the flags.
pub const CLANG_MARK: &[u8] = b"__hip_cuid_";

/// What a symbol goes by in every version of its module.
pub fn lasting_name(name: &[u8]) -> &[u8] {
    if name.starts_with(CLANG_MARK) { CLANG_MARK } else { name }
}

/// A name without its numeric suffixes, which LLVM adds to keep names apart.
pub fn stem(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = name.iter().rposition(|&byte| byte == b'.')
        && dot > 0
        && dot + 1 < name.len()
        && name[dot + 1..].iter().all(u8::is_ascii_digit)
    {
        name = &name[..dot];
    }
    name
}
