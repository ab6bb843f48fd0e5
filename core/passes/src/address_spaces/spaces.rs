//! The lattice: the set of address spaces that a flat pointer may be in. Join is union.

use std::{
    fmt,
    ops::{BitAnd, BitOr},
};

use wavesmith_ir::view::{AddressSpace, Module, Type, TypeKind};

/// A bit for each numbered space, and some flags. Empty means undefined, or never computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spaces(u16);

impl Spaces {
    pub const NONE: Self = Self(0);
    pub const GLOBAL: Self = Self(1 << 1);
    pub const LDS: Self = Self(1 << 3);
    pub const CONSTANT: Self = Self(1 << 4);
    pub const PRIVATE: Self = Self(1 << 5);
    /// It may be null.
    pub const NULL: Self = Self(1 << 10);
    /// It may be out of bounds, where 32-bit arithmetic wraps and 64-bit arithmetic does not.
    pub const STRAY: Self = Self(1 << 11);
    /// A mask may have cleared its aperture. It is then no use for an access, but can be inspected.
    pub const MASKED: Self = Self(1 << 12);
    /// A test ruled out a space by its bits, while it may have been out of bounds. That holds for
    /// this address, but an offset may lead back into the object that it came from.
    pub const TESTED: Self = Self(1 << 13);
    pub const UNKNOWN: Self =
        Self(Self::GLOBAL.0 | Self::LDS.0 | Self::PRIVATE.0 | Self::NULL.0 | Self::STRAY.0);
    /// The mask that rules nothing out.
    pub const ALL: Self = Self(u16::MAX);

    const NUMBERED: u16 = 0b11_1111_1110;

    pub fn of(space: AddressSpace) -> Self {
        if (1..=9).contains(&space.0) { Self(1 << space.0) } else { Self::UNKNOWN }
    }

    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn has_space(self) -> bool {
        self.0 & Self::NUMBERED != 0
    }

    pub fn is_within(self, allowed: Self) -> bool {
        !self.without(allowed).has_space()
    }

    /// The one space that covers it. Constant memory is a part of global memory.
    pub fn single(self) -> Option<AddressSpace> {
        match self.0 & Self::NUMBERED {
            bits if bits.is_power_of_two() => Some(AddressSpace(bits.trailing_zeros())),
            bits if Self(bits) == Self::GLOBAL | Self::CONSTANT => Some(AddressSpace::GLOBAL),
            _ => None,
        }
    }

    /// Whether its bits, and not only its accesses, are sure to be in its spaces.
    pub fn keeps_aperture(self) -> bool {
        !self.has(Self::MASKED) || self.is_within(Self::GLOBAL | Self::CONSTANT)
    }

    pub fn is_mixed(self) -> bool {
        self.has_space() && self.single().is_none()
    }

    /// What passes a guard.
    pub fn passing(self, mask: Self) -> Self {
        let is_tested = self.has(Self::TESTED) || (self.has(Self::STRAY) && !self.is_within(mask));
        if is_tested { (self & mask) | Self::TESTED } else { self & mask }
    }

    /// What a guard leaves. One that leaves nothing guards dead code, and is set aside.
    pub fn guarded(self, mask: Self) -> Self {
        if (self & mask).has_space() { self.passing(mask) } else { self }
    }
}

impl BitOr for Spaces {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Spaces {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Display for Spaces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.single().unwrap_or(AddressSpace::FLAT).fmt(f)
    }
}

/// The address space of a pointer, or of a vector's pointers.
pub fn pointer_space(module: &Module, ty: &Type) -> Option<AddressSpace> {
    match ty.kind {
        TypeKind::Vector { element, .. } => module.types[element].space(),
        _ => ty.space(),
    }
}

pub fn is_flat(module: &Module, ty: &Type) -> bool {
    pointer_space(module, ty) == Some(AddressSpace::FLAT)
}
