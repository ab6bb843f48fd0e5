//! Making untrusted text safe for a terminal.

/// Text that must stay on one line.
pub fn name(name: &str) -> String {
    escape(name, &[])
}

/// Text that keeps its lines and tabs.
pub fn text(text: &str) -> String {
    escape(text, &['\n', '\t'])
}

/// Text whose later lines are indented, so that none can pass for a diagnostic of its own.
pub fn message(message: &str) -> String {
    text(message.trim_end_matches('\n')).replace('\n', "\n    ")
}

/// A name of at most `width` characters. It loses its middle, since mangled names and numbered
/// variants differ at either end.
pub fn short_name(long: &str, width: usize) -> String {
    let characters: Vec<char> = name(long).chars().collect();
    if characters.len() <= width {
        return characters.into_iter().collect();
    }
    let tail = width / 3;
    let head = width.saturating_sub(tail + 1);
    characters[..head].iter().chain(&['…']).chain(&characters[characters.len() - tail..]).collect()
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if steers_terminal(character) && !kept.contains(&character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Control characters, Unicode's line separators, and the marks that reorder text.
fn steers_terminal(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_all_control() {
        assert_eq!(name("a\x1b[2J\r\n\t\u{9b}\u{202e}z"), r"a\u{1b}[2J\r\n\t\u{9b}\u{202e}z");
        assert_eq!(name("größe \"核\" \\01"), "größe \"核\" \\01");
    }

    #[test]
    fn messages_keep_their_lines_indented() {
        assert_eq!(message("one\r\nerror[x]:\ttwo\n"), "one\\r\n    error[x]:\ttwo");
    }

    #[test]
    fn long_names_keep_both_ends() {
        assert_eq!(short_name("ääääääääää", 10), "ääääääääää");
        assert_eq!(short_name("ää23456789xyz", 10), "ää2345…xyz");
    }
}
