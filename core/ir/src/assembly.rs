//! Which symbols assembly may refer to, behind LLVM's back.

use rustc_hash::FxHashSet;

/// The words of some texts of assembly.
#[derive(Default)]
pub struct Words(FxHashSet<Vec<u8>>);

impl Words {
    pub fn add(&mut self, text: &[u8]) {
        // A private symbol `x` is spelt `.Lx`.
        let forms = words(text).flat_map(|word| [word, word.strip_prefix(b"L").unwrap_or(word)]);
        self.0.extend(forms.map(<[u8]>::to_vec));
    }

    /// Quotes and escapes can spell a name in many ways, so it is enough that all its words occur.
    pub fn may_name(&self, symbol: &[u8]) -> bool {
        !self.0.is_empty() && words(symbol).all(|word| self.0.contains(word))
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
        .filter(|word| !word.is_empty())
}
