//! Integers of up to 128 bits, and addresses.

use anyhow::{Result, bail, ensure};

use super::Operation;
use crate::interpreter::value::{mask, signed};

impl Operation<'_> {
    /// `None` is poison.
    pub(super) fn on_integers(&self, [a, b, c]: [u128; 3]) -> Result<Option<u128>> {
        let (width, to) = (self.from.bits(), self.to.bits());
        let (x, y) = (signed(a, width), signed(b, width));
        let (most, least) = ((mask(width) >> 1) as i128, signed(1 << (width - 1), width));
        // The true result of an addition, a subtraction or a product, if the type holds it.
        let unsigned_result = |name: &str| {
            let result = match name {
                "add" => a.checked_add(b),
                "sub" => a.checked_sub(b),
                _ => a.checked_mul(b),
            };
            result.filter(|&it| it <= mask(width))
        };
        let signed_result = |name: &str| {
            let result = match name {
                "add" => x.checked_add(y),
                "sub" => x.checked_sub(y),
                _ => x.checked_mul(y),
            };
            result.filter(|it| (least..=most).contains(it))
        };
        let limit = if x < 0 { least } else { most };
        let shifts_unsigned = || (a << b & mask(width)) >> b == a;
        let shifts_signed = || signed(a << b, width) >> b == x;
        let funnel = (c % u128::from(width)) as u32;
        let (name, has) = (self.name, |flag| self.flags.has(flag));

        if matches!(name, "udiv" | "urem" | "sdiv" | "srem") {
            ensure!(b != 0, "a division by zero");
            ensure!(name.starts_with('u') || (x, y) != (least, -1), "a division overflows");
        }
        let is_poison = match name {
            "add" | "sub" | "mul" => {
                has("nuw") && unsigned_result(name).is_none()
                    || has("nsw") && signed_result(name).is_none()
            }
            "shl" | "lshr" | "ashr" | "ushl.sat" | "sshl.sat" if b >= width.into() => true,
            "shl" => has("nuw") && !shifts_unsigned() || has("nsw") && !shifts_signed(),
            "lshr" | "ashr" => has("exact") && a & mask(b as u32) != 0,
            "udiv" => has("exact") && a % b != 0,
            "sdiv" => has("exact") && x % y != 0,
            "or" => has("disjoint") && a & b != 0,
            "trunc" => has("nuw") && a > mask(to) || has("nsw") && signed(a, to) != x,
            "zext" => has("nneg") && x < 0,
            "icmp" => has("samesign") && (x < 0) != (y < 0),
            "abs" => b != 0 && x == least,
            "ctlz" | "cttz" => b != 0 && a == 0,
            _ => false,
        };
        if is_poison {
            return Ok(None);
        }
        let result = match name {
            "add" => a.wrapping_add(b),
            "sub" => a.wrapping_sub(b),
            "mul" => a.wrapping_mul(b),
            "udiv" => a / b,
            "urem" => a % b,
            "sdiv" => (x / y) as u128,
            "srem" => (x % y) as u128,
            "shl" => a << b,
            "lshr" => a >> b,
            "ashr" => (x >> b) as u128,
            "and" | "ptrmask" => a & b,
            "or" => a | b,
            "xor" => a ^ b,
            "trunc" | "zext" | "ptrtoint" | "ptrtoaddr" | "inttoptr" => a,
            "sext" => x as u128,
            "icmp" => {
                let predicate = self.predicate();
                let order = if predicate.starts_with('s') { x.cmp(&y) } else { a.cmp(&b) };
                u128::from(holds(&predicate[predicate.len() - 2..], order)?)
            }
            "umin" => a.min(b),
            "umax" => a.max(b),
            "smin" => x.min(y) as u128,
            "smax" => x.max(y) as u128,
            "ucmp" => a.cmp(&b) as i128 as u128,
            "scmp" => x.cmp(&y) as i128 as u128,
            "abs" => x.unsigned_abs(),
            "ctpop" => a.count_ones().into(),
            "ctlz" => (a.leading_zeros() - (128 - width)).into(),
            "cttz" => a.trailing_zeros().min(width).into(),
            "bswap" => a.swap_bytes() >> (128 - width),
            "bitreverse" => a.reverse_bits() >> (128 - width),
            "fshl" if funnel == 0 => a,
            "fshr" if funnel == 0 => b,
            "fshl" => a << funnel | b >> (width - funnel),
            "fshr" => a << (width - funnel) | b >> funnel,
            "uadd.sat" => unsigned_result("add").unwrap_or(u128::MAX),
            "usub.sat" => a.saturating_sub(b),
            "sadd.sat" | "ssub.sat" => signed_result(&name[1..4]).unwrap_or(limit) as u128,
            "ushl.sat" => {
                if shifts_unsigned() {
                    a << b
                } else {
                    u128::MAX
                }
            }
            "sshl.sat" => {
                if shifts_signed() {
                    a << b
                } else {
                    limit as u128
                }
            }
            "uadd.with.overflow" | "usub.with.overflow" | "umul.with.overflow" => {
                unsigned_result(&name[1..4]).is_none().into()
            }
            "sadd.with.overflow" | "ssub.with.overflow" | "smul.with.overflow" => {
                signed_result(&name[1..4]).is_none().into()
            }
            _ => bail!("the interpreter lacks {name}"),
        };
        Ok(Some(result & mask(to)))
    }
}

pub(super) fn holds(relation: &str, order: std::cmp::Ordering) -> Result<bool> {
    Ok(match relation {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        _ => bail!("the interpreter lacks the relation {relation}"),
    })
}
