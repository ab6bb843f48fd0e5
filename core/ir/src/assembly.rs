//! Which symbols assembly may refer to, behind LLVM's back.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// The words of some texts of assembly.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Words(FxHashSet<Vec<u8>>);

impl Words {
    pub fn add(&mut self, text: &[u8]) {
        // A string or a block comment can hide what looks like the start of a comment.
        let is_simple = !text.iter().any(|byte| b"\"'*\\".contains(byte));
        let lines = text.split(|byte| b"\n\r".contains(byte));
        lines.for_each(|line| self.add_line(if is_simple { without_comment(line) } else { line }));
    }

    /// Adds the words of `other`, and says whether there are any besides.
    pub fn include(&mut self, other: &Self) -> bool {
        self.0.extend(other.0.iter().cloned());
        self.0.len() > other.0.len()
    }

    fn add_line(&mut self, text: &[u8]) {
        // A private symbol `x` is spelt `.Lx`.
        let forms = words(text).flat_map(|word| [word, word.strip_prefix(b"L").unwrap_or(word)]);
        self.0.extend(forms.map(<[u8]>::to_vec));
    }

    /// Quotes and escapes can spell a name in many ways, so it is enough that all its words occur.
    pub fn may_name(&self, symbol: &[u8]) -> bool {
        !self.0.is_empty() && words(symbol).all(|word| self.0.contains(word))
    }
}

fn without_comment(line: &[u8]) -> &[u8] {
    let starts_comment = |&at: &usize| line[at] == b';' || line[at..].starts_with(b"//");
    &line[..(0..line.len()).find(starts_comment).unwrap_or(line.len())]
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
        .filter(|word| !word.is_empty())
}
