//! The lattice: a set of the reasons for which a value may vary.

use std::ops::{BitAnd, BitOr, Not};

use super::Scope;

/// The low half has the reasons to vary within a wave, the high half those to vary within a
/// work-group. In each, bit 0 is a source in the function or its callees, and bits 2 to 31 are the
/// arguments; late ones share the last bit. A mask only grows, so it changes at most 64 times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask(u64);

impl Mask {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);
    pub const LANES: Self = Self(u32::MAX as u64);
    pub const WAVES: Self = Self(!Self::LANES.0);
    pub const SOURCE: Self = Self(1 | 1 << 32);
    /// Varies in the bits that [`super::bits`] knows of, which a user may discard.
    pub const KNOWN_BITS: Self = Self(2);

    pub fn argument(index: usize) -> Self {
        Self(Self::SOURCE.0 << (index + 2).min(31))
    }

    pub fn of_scope(scope: Scope) -> Self {
        match scope {
            Scope::Wave => Self::LANES,
            Scope::WorkGroup => Self::ALL,
        }
    }

    pub fn any(self) -> bool {
        self != Self::NONE
    }

    /// The whole of each half in which there is a reason.
    pub fn halves(self) -> Self {
        let whole = |half: Self| if (self & half).any() { half } else { Self::NONE };
        whole(Self::LANES) | whole(Self::WAVES)
    }

    /// As a user sees it that does not track bits.
    pub fn opaque(self) -> Self {
        Self((self.0 & !Self::KNOWN_BITS.0) | ((self.0 & Self::KNOWN_BITS.0) >> 1))
    }
}

impl BitOr for Mask {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Mask {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Mask {
    type Output = Self;
    fn not(self) -> Self {
        Self(!self.0)
    }
}
