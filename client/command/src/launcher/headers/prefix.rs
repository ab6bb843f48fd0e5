//! Finds the includes that a source starts with, before anything but comments and directives.

const DIRECTIVES: &[&str] =
    &["include", "define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif"];
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Include {
    /// What stands between its brackets or quotes.
    pub name: String,
    /// The start of the next line that is in no conditional, if the source can be cut there.
    pub end: Option<usize>,
}

/// It stops at whatever it might misread, which only makes the prefix shorter.
pub fn includes(source: &[u8]) -> Vec<Include> {
    let mut at = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let (mut found, mut depth) = (Vec::<Include>::new(), 0_u32);
    while let Some((code, length)) = line(&source[at..]) {
        at += length;
        let Some(directive) = code.trim().strip_prefix('#').map(str::trim_start) else {
            if code.trim().is_empty() { continue } else { break }
        };
        let word = directive.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next();
        match word.filter(|word| DIRECTIVES.contains(word)) {
            Some("include") => {
                let name = directive["include".len()..].trim().trim_matches(['<', '>', '"']);
                found.push(Include { name: name.to_owned(), end: None });
            }
            Some("if" | "ifdef" | "ifndef") => depth += 1,
            Some("endif") if depth > 0 => depth -= 1,
            Some("endif") | None => break,
            Some(_) => {}
        }
        if let Some(last) = found.last_mut().filter(|_| depth == 0) {
            last.end.get_or_insert(at);
        }
    }
    found
}

/// The first line without its comments and splices, and its length. `None` if it has no end, or
/// where a quote or a splice makes it hard to tell what is a comment.
fn line(text: &[u8]) -> Option<(String, usize)> {
    let (mut code, mut rest, mut closing) = (Vec::new(), text, None);
    loop {
        rest = match (rest, closing) {
            ([b'\n', after @ ..], None) | ([b'\r', b'\n', after @ ..], None) => {
                return Some((String::from_utf8(code).ok()?, text.len() - after.len()));
            }
            ([b'\\', b'\n', after @ ..] | [b'\\', b'\r', b'\n', after @ ..], None)
                if code.last().is_some_and(|&last| last != b'/') =>
            {
                after
            }
            ([] | [b'\\' | b'\n' | b'\r' | b'\'', ..] | [b'R', b'"', ..] | [b'?', b'?', ..], _) => {
                return None;
            }
            ([b'/', b'/', after @ ..], None) => {
                let comment = &after[..memchr::memchr2(b'\n', b'\r', after)?];
                let is_spliced =
                    [&b"\\"[..], b"??/"].iter().any(|it| comment.trim_ascii_end().ends_with(it));
                (!is_spliced).then_some(&after[comment.len()..])?
            }
            ([b'/', b'*', after @ ..], None) => {
                let end = memchr::memmem::find(after, b"*/")?;
                memchr::memmem::find(&after[..end], b"*\\").is_none().then_some(())?;
                code.push(b' ');
                &after[end + 2..]
            }
            ([byte, after @ ..], _) => {
                closing = match (byte, closing) {
                    (b'"', None) => Some(b'"'),
                    (b'<', None) if code.trim_ascii_end().ends_with(b"include") => Some(b'>'),
                    _ => closing.filter(|closing| closing != byte),
                };
                code.push(*byte);
                after
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prefix_ends_at_the_last_sure_include() {
        for (prefix, rest) in [
            ("\u{feff}// a\r\n/* b\n*/ # include <a//b.h> // c\r\n", "\r\nint x;\n#include <c>\n"),
            ("#define A \\\n 1\n#if A\n#include \"a/*.h\"\n#else\n#endif\n", "#define B\n"),
            ("#include <a>\n", "#ifdef A\n#include <b>\nint x;\n#endif\n"),
            ("#include <a>\n", "// spliced \\\n#include <b>\n"),
            ("#include <a>\n", "#pragma once\n#include <b>\n"),
            ("#include <a>\n", "#define S R\"(\n#include <b>\n)\"\n"),
            ("#include <a>\n", "#include <b>"),
            ("", "/* open\n#include <a>\n"),
        ] {
            let found = includes(format!("{prefix}{rest}").as_bytes());
            let end = found.iter().filter_map(|include| include.end).max().unwrap_or(0);
            assert_eq!(end, prefix.len(), "{prefix}{rest}");
        }
    }
}
