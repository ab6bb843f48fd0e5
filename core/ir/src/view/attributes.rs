//! Function attributes, and what they say about a call's effects.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A function's string attributes and the keywords in [`Attributes::KEYWORDS`], in LLVM's spelling.
/// A keyword, like a string attribute without a value, maps to the empty string.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Attributes(pub BTreeMap<String, String>);

impl Attributes {
    /// The limits on a function's vector and scalar registers.
    pub const REGISTER_LIMITS: [&str; 2] = ["amdgpu-num-vgpr", "amdgpu-num-sgpr"];

    /// The keyword attributes that the view carries. The C API cannot name an attribute's kind, so
    /// each has to be asked for.
    pub const KEYWORDS: &[&str] = &[
        "alwaysinline",
        "convergent",
        "naked",
        "nocallback",
        "nodivergencesource",
        "noinline",
        "norecurse",
        "noreturn",
        "nounwind",
        "null_pointer_is_valid",
        "optnone",
        "uwtable",
        "sanitize_address",
        "sanitize_hwaddress",
        "sanitize_memory",
        "sanitize_memtag",
        "sanitize_thread",
        "speculatable",
        "willreturn",
    ];

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// `target-features` as names, each with whether it is turned on. Later entries win.
    pub fn features(&self) -> impl Iterator<Item = (&str, bool)> {
        crate::settings::split_features(self.get("target-features").unwrap_or_default())
    }

    /// Whether the last mention of `feature` turns it on.
    pub fn feature(&self, feature: &str) -> Option<bool> {
        crate::settings::setting_of(self.get("target-features")?, feature)
    }
}

/// Reads a list such as `1, 256` as LLVM does: 32-bit unsigned, in C's notation for the base.
pub fn parse_numbers(text: &str) -> Option<Vec<u32>> {
    text.split(',').map(|number| parse_number(number.trim())).collect()
}

fn parse_number(text: &str) -> Option<u32> {
    let (digits, base) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', b'o', ..] => (&text[2..], 8),
        [b'0', _, ..] => (&text[1..], 8),
        _ => (text, 10),
    };
    u32::from_str_radix(digits, base).ok().filter(|_| !digits.starts_with('+'))
}

/// What a call may do, from the attributes of the call and of its callee together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effects {
    pub memory: MemoryEffects,
    pub convergent: bool,
    pub no_unwind: bool,
    pub will_return: bool,
    pub no_divergence_source: bool,
}

/// LLVM's `memory(...)` attribute: a read bit and a write bit for each kind of location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryEffects(pub u32);

impl MemoryEffects {
    pub const NONE: Self = Self(0);
    pub const UNKNOWN: Self = Self(u32::MAX);

    const READS: u32 = 0x5555_5555;
    const ARGUMENTS: u32 = 0b11;
    const INACCESSIBLE: u32 = 0b1100;

    pub fn reads(self) -> bool {
        self.0 & Self::READS != 0
    }

    pub fn writes(self) -> bool {
        self.0 & !Self::READS != 0
    }

    /// The effects on memory that the pointer arguments lead to.
    pub fn through_arguments(self) -> Self {
        Self(self.0 & Self::ARGUMENTS)
    }

    /// The effects on memory that the module's own loads and stores can reach.
    pub fn accessible(self) -> Self {
        Self(self.0 & !Self::INACCESSIBLE)
    }
}

#[cfg(test)]
mod tests {
    use super::parse_numbers;

    #[test]
    fn numbers_are_read_as_llvm_reads_them() {
        assert_eq!(parse_numbers("1, 0x100,010,0"), Some(vec![1, 256, 8, 0]));
        for bad in ["", "1,", "-1", "+1", "1.0", "4294967296", "many", "0é"] {
            assert_eq!(parse_numbers(bad), None, "{bad}");
        }
    }
}
