//! The spelling of symbols and types, as LLVM prints them: with the sigil and any quotes.

/// The assembler drops a symbol that starts with `.L`, and the linker takes `@` to start a version.
pub fn can_be_linked(name: &str) -> bool {
    let name = name[1..].trim_start_matches('"').trim_start_matches("\\01");
    !name.starts_with(".L") && !name.contains('@')
}

/// A name without its numeric suffixes and closing quote, and that quote.
pub fn stem(name: &str) -> (&str, &str) {
    let (mut stem, quote) = name.strip_suffix('"').map_or((name, ""), |open| (open, "\""));
    while let Some((before, number)) = stem.rsplit_once('.') {
        let would_be_empty = before.trim_start_matches(['@', '%', '"']).is_empty();
        if would_be_empty || number.is_empty() || !number.bytes().all(|byte| byte.is_ascii_digit())
        {
            break;
        }
        stem = before;
    }
    (stem, quote)
}
