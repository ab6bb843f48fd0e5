//! IEEE arithmetic on `half`, `float` and `double`, with denormals, rounded to the nearest even.
//!
//! Narrow formats are computed as doubles and rounded again, which gives the same result for every
//! operation here but the `fma` of floats. A NaN that arithmetic makes is positive and quiet.

use anyhow::{Result, bail};

use super::{Operation, integer::holds};
use crate::interpreter::value::{mask, signed};

const HALF_INFINITY: u128 = 0x7c00;

pub fn float_value(bits: u128, width: u32) -> f64 {
    match width {
        64 => f64::from_bits(bits as u64),
        32 => f32::from_bits(bits as u32).into(),
        _ => {
            let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64);
            let size = match exponent {
                0 => fraction * 2f64.powi(-24),
                31 if fraction == 0.0 => f64::INFINITY,
                31 => f64::NAN,
                _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
            };
            if bits >> 15 == 0 { size } else { -size }
        }
    }
}

pub fn float_bits(number: f64, width: u32) -> u128 {
    match width {
        64 => number.to_bits().into(),
        32 => (number as f32).to_bits().into(),
        _ => {
            let exponent = ((number.abs().to_bits() >> 52) as i32 - 1023).clamp(-14, 16);
            let steps = (number.abs() * 2f64.powi(10 - exponent)).round_ties_even() as u32;
            let size = (((exponent + 14) as u128) << 10) + u128::from(steps);
            let size = if number.is_nan() { HALF_INFINITY | 512 } else { size.min(HALF_INFINITY) };
            u128::from(number.is_sign_negative()) << 15 | size
        }
    }
}

impl Operation<'_> {
    /// `None` is poison.
    pub(super) fn on_floats(&self, [a, b, c]: [u128; 3]) -> Result<Option<u128>> {
        let (width, to) = (self.from.bits(), self.to.bits());
        let [x, y, z] = [a, b, c].map(|bits| float_value(bits, width));
        let sign = 1 << (width - 1);
        let exactly = |bits: u128| Ok(Some(bits & mask(to)));
        let (least, most) = (signed(1 << (to - 1), to), (mask(to) >> 1) as i128);
        // Unlike `<`, this puts -0 below +0.
        let [lower, higher] = if x.total_cmp(&y).is_le() { [x, y] } else { [y, x] };
        let result = match self.name {
            "fneg" => return exactly(a ^ sign),
            "fabs" => return exactly(a & !sign),
            "copysign" => return exactly(a & !sign | b & sign),
            "fcmp" => return exactly(compare(self.predicate(), x, y)?.into()),
            "is.fpclass" => return exactly(b >> class(a, width) & 1),
            "fptoui.sat" => return exactly((x as u128).min(mask(to))),
            "fptosi.sat" => return exactly((x as i128).clamp(least, most) as u128),
            "fptoui" => return Ok((x > -1.0 && x < 2f64.powi(to as i32)).then_some(x as u128)),
            "fptosi" => {
                let fits = (least as f64..-(least as f64)).contains(&x.trunc());
                return Ok(fits.then_some(x as i128 as u128 & mask(to)));
            }
            "uitofp" if self.flags.has("nneg") && a & sign != 0 => return Ok(None),
            "uitofp" if to == 32 => (a as f32).into(),
            "sitofp" if to == 32 => (signed(a, width) as f32).into(),
            "uitofp" => a as f64,
            "sitofp" => signed(a, width) as f64,
            "fpext" | "fptrunc" | "canonicalize" => x,
            "fadd" => x + y,
            "fsub" => x - y,
            "fmul" => x * y,
            "fdiv" => x / y,
            "frem" => x % y,
            "fma" if width == 32 => (x as f32).mul_add(y as f32, z as f32).into(),
            "fma" => x.mul_add(y, z),
            "sqrt" => x.sqrt(),
            "floor" => x.floor(),
            "ceil" => x.ceil(),
            "trunc" => x.trunc(),
            "round" => x.round(),
            "rint" | "nearbyint" | "roundeven" => x.round_ties_even(),
            "minimum" | "maximum" if x.is_nan() || y.is_nan() => f64::NAN,
            "minnum" | "maxnum" | "minimumnum" | "maximumnum" if x.is_nan() => y,
            "minnum" | "maxnum" | "minimumnum" | "maximumnum" if y.is_nan() => x,
            "minimum" | "minnum" | "minimumnum" => lower,
            "maximum" | "maxnum" | "maximumnum" => higher,
            name => bail!("the interpreter lacks {name}"),
        };
        let bits = float_bits(if result.is_nan() { f64::NAN } else { result }, to);
        let is_excluded = self.flags.has("nnan") && result.is_nan()
            || self.flags.has("ninf") && float_value(bits, to).is_infinite();
        Ok((!is_excluded).then_some(bits))
    }
}

fn compare(predicate: &str, x: f64, y: f64) -> Result<bool> {
    match (predicate, x.partial_cmp(&y)) {
        (_, None) => Ok(predicate.starts_with('u')),
        ("ord" | "uno", _) => Ok(predicate == "ord"),
        (_, Some(order)) => holds(&predicate[1..], order),
    }
}

/// The bit that stands for it in the mask of `llvm.is.fpclass`.
fn class(bits: u128, width: u32) -> u32 {
    let fraction = match width {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let (number, size) = (float_value(bits, width), bits & mask(width - 1));
    if number.is_nan() {
        return (bits >> (fraction - 1) & 1) as u32;
    }
    let rank =
        u32::from(size != 0) + u32::from(size >> fraction != 0) + u32::from(number.is_infinite());
    if number.is_sign_negative() { 5 - rank } else { 6 + rank }
}
