//! The `primaryLocationLineHash` by which GitHub's code scanning follows a result through edits.
//!
//! A line's hash is a polynomial over the 100 UTF-16 units from its start on, which run into the lines
//! after it. Spaces and tabs do not count, and every line ends in `\n`. The file ends in the unit 65535
//! and then zeros. GitHub's upload action works out the same, and warns if ours differs.

use std::{collections::HashMap, iter};

const WINDOW: usize = 100;
const BASE: u64 = 37;

/// Each line's hash, and how many lines up to it have that hash.
pub struct LineHashes(Vec<(u64, u32)>);

impl LineHashes {
    pub fn of(text: &str) -> Self {
        let text = text.replace("\r\n", "\n").replace('\r', "\n").replace([' ', '\t'], "");
        let units: Vec<_> = text.encode_utf16().chain([u16::MAX]).collect();
        let after_ends = units.iter().zip(1..).filter(|(unit, _)| **unit == u16::from(b'\n'));
        let starts = iter::once(0).chain(after_ends.map(|(_, next)| next));
        let mut counts = HashMap::<u64, u32>::new();
        let of_line = |start: usize| {
            let window = units[start..].iter().copied().chain(iter::repeat(0)).take(WINDOW);
            let hash =
                window.fold(0, |hash: u64, unit| hash.wrapping_mul(BASE).wrapping_add(unit.into()));
            let count = counts.entry(hash).or_default();
            *count += 1;
            (hash, *count)
        };
        Self(starts.map(of_line).collect())
    }

    /// Lines count from 1.
    pub fn get(&self, line: u32) -> Option<String> {
        let (hash, count) = self.0.get((line as usize).checked_sub(1)?)?;
        Some(format!("{hash:x}:{count}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(text: &str) -> Vec<String> {
        let hashes = LineHashes::of(text);
        (1..).map_while(|line| hashes.get(line)).collect()
    }

    /// The values are those that github/codeql-action expects of itself.
    #[test]
    fn agrees_with_githubs_action() {
        assert_eq!(all(""), ["c129715d7a2bc9a3:1"]);
        assert_eq!(all(" a\nb\n  \t\tc\n d")[..2], ["271789c17abda88f:1", "54703d4cd895b18:1"]);
        let repeated = all(&"Lorem ipsum dolor sit amet.\n".repeat(10));
        assert_eq!(repeated[5..7], ["a7f2ff13bc495cf2:6", "a7f2ff1481e87703:1"]);
    }

    #[test]
    fn blanks_and_the_kind_of_line_end_do_not_count() {
        assert_eq!(all("\ta b\r\n\rc \r \nd"), all("ab\n\nc\n\nd"));
    }

    #[test]
    fn a_character_beyond_16_bits_is_two_units() {
        let before = |count: usize| format!("{}\u{1f600}", "x".repeat(count));
        assert_eq!(all(&before(99)), all(&before(99).replace('\u{1f600}', "\u{1f601}")));
        assert_ne!(all(&before(98)), all(&before(98).replace('\u{1f600}', "\u{1f601}")));
    }
}
