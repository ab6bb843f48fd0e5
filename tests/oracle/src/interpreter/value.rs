//! What one lane holds in one register.

use std::rc::Rc;

use anyhow::{Result, bail};

use crate::syntax::Type;

/// There is no `undef`: each use of it gets arbitrary bits, which differ between lanes.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// An integer, the encoding of a float, or an address.
    Bits(u128),
    /// Of a scalar. A vector or an aggregate is poison part by part.
    Poison,
    Parts(Rc<[Value]>),
}

impl Value {
    /// A value of that type, from a function that gives each scalar.
    pub fn filled(ty: &Type, scalar: &mut impl FnMut(&Type) -> Self) -> Self {
        match ty.count() {
            Some(count) => (0..count).map(|index| Self::filled(ty.part(index), scalar)).collect(),
            None => scalar(ty),
        }
    }

    pub fn poison(ty: &Type) -> Self {
        Self::filled(ty, &mut |_| Self::Poison)
    }

    /// For the uses at which poison is undefined behaviour.
    pub fn bits(&self) -> Result<u128> {
        match self {
            Self::Bits(bits) => Ok(*bits),
            Self::Poison => bail!("poison decides what happens"),
            Self::Parts(_) => bail!("the interpreter takes only a scalar here"),
        }
    }

    /// A scalar is its own only part.
    pub fn parts(&self) -> &[Self] {
        if let Self::Parts(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    /// A scalar stands for a vector of copies.
    pub fn element(&self, index: usize) -> &Self {
        if let Self::Parts(parts) = self { &parts[index] } else { self }
    }

    /// The bits of a scalar or vector, lowest first. `None` is poison.
    pub fn to_bits(&self, ty: &Type) -> Vec<Option<bool>> {
        let width = ty.scalar().bits();
        let bits = |part: &Self| {
            let bits = if let Self::Bits(bits) = part { Some(*bits) } else { None };
            (0..width).map(move |bit| Some(bits? >> bit & 1 != 0))
        };
        self.parts().iter().flat_map(bits).collect()
    }

    pub fn from_bits(bits: &[Option<bool>], ty: &Type) -> Self {
        let mut chunks = bits.chunks(ty.scalar().bits() as usize);
        Self::filled(ty, &mut |_| {
            let mut bits = chunks.next().unwrap_or_default().iter().rev();
            bits.try_fold(0, |high: u128, bit| Some(high << 1 | u128::from((*bit)?))).into()
        })
    }
}

impl From<Option<u128>> for Value {
    fn from(bits: Option<u128>) -> Self {
        bits.map_or(Self::Poison, Self::Bits)
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self::Parts(parts.into_iter().collect())
    }
}

pub fn mask(width: u32) -> u128 {
    u128::MAX.checked_shr(128 - width).unwrap_or(0)
}

pub fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}
