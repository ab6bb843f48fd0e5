//! Constants and inputs, which lean towards the edges of their types.

use super::{Builder, ITEMS, Ty};
use crate::interpreter::{Value, float_bits, float_value, mask, signed};

impl Builder {
    pub(super) fn input(&mut self, ty: Ty) -> String {
        let cell = |_| (0..ty.count).map(|_| Value::Bits(self.bits(ty))).collect();
        let values: Vec<Value> = (0..ITEMS).map(cell).collect();
        let is_uniform = self.rng.u8(..8) < self.uniformity;
        let name = self.kernel.load(ty, &values, is_uniform);
        self.scope.push((name.clone(), ty));
        name
    }

    pub(super) fn constant(&mut self, ty: Ty) -> String {
        if self.rng.bool() {
            return splat(ty, self.bits(ty));
        }
        let elements: Vec<_> = (0..ty.count).map(|_| self.bits(ty)).collect();
        literal(ty, &elements)
    }

    pub(super) fn bits(&mut self, ty: Ty) -> u128 {
        if ty.is_float { self.float_bits(ty.bits) } else { self.integer_bits(ty.bits) }
    }

    fn integer_bits(&mut self, width: u32) -> u128 {
        let edge =
            self.choose(&[7, 8, 15, 16, 23, 24, 31, 32, width - 1, width - 1]).min(width - 1);
        let bits = match self.rng.u8(..8) {
            0 => self.rng.u128(..4),
            1 => self.rng.u128(..70),
            2 | 3 => (1u128 << edge) - 1 + self.rng.u128(..3),
            4 => mask(self.rng.u32(..=width)) << self.rng.u32(..width),
            5 => (0..16).fold(0, |bits, _| bits << 8 | self.choose(&[0, 0xff])),
            6 => self.rng.u128(..) & mask(self.rng.u32(..=width)),
            _ => self.rng.u128(..),
        };
        mask(width) & if self.rng.u8(..4) == 0 { bits.wrapping_neg() } else { bits }
    }

    /// Never a signalling NaN, of which the IR says little.
    fn float_bits(&mut self, width: u32) -> u128 {
        let infinity = float_bits(f64::INFINITY, width);
        let least_normal = 1 << infinity.trailing_zeros();
        let bits = match self.rng.u8(..8) {
            0 | 1 => float_bits(
                self.choose(&[0.0, 0.0, 0.5, 1.0, 2.0, 4.0, f64::INFINITY, f64::NAN]),
                width,
            ),
            2 => self.choose(&[1, least_normal - 1, least_normal, infinity - 1]),
            3 => float_bits(f64::from(self.rng.u8(..40)) / 4.0, width),
            4 => {
                let power = self.choose(&[0, 7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64]);
                (float_bits(2f64.powi(power), width) + self.rng.u128(..3) - 1).min(infinity)
            }
            5 | 6 => float_bits(self.rng.f64() * 2f64.powi(self.rng.i32(-4..12)), width),
            _ => self.rng.u128(..infinity),
        };
        bits | u128::from(self.rng.u8(..3) == 0) << (width - 1)
    }
}

pub fn splat(ty: Ty, bits: u128) -> String {
    literal(ty, &vec![bits; ty.count])
}

pub fn literal(ty: Ty, elements: &[u128]) -> String {
    let scalar = |bits: u128| match (ty.is_float, ty.bits) {
        (false, 1) => (bits & 1 != 0).to_string(),
        (false, width) => signed(bits, width).to_string(),
        (true, 16) => format!("0xH{bits:04X}"),
        (true, width) => format!("0x{:016X}", float_value(bits, width).to_bits()),
    };
    if let [only] = elements {
        return scalar(*only);
    }
    let typed: Vec<_> =
        elements.iter().map(|&it| format!("{} {}", ty.times(1), scalar(it))).collect();
    format!("<{}>", typed.join(", "))
}
