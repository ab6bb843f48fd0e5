//! Floating-point operations and conversions.

use super::{Builder, Ty, inputs::splat};
use crate::interpreter::float_bits;

impl Builder {
    pub(super) fn float_operation(&mut self, ty: Ty, depth: u32) -> String {
        match self.rng.u8(..16) {
            0..4 => {
                let (left, right) = (self.modified(ty, depth), self.other(ty, depth));
                let name = self.choose(&["fadd", "fsub", "fmul"]);
                self.binary(name, ty, &left, &right)
            }
            4 => {
                let [a, b, c] = [self.modified(ty, depth), self.other(ty, 0), self.modified(ty, 0)];
                self.call("fma", ty, &[&a, &b, &c])
            }
            5..8 => {
                let value = self.modified(ty, depth);
                let once = self.bound(ty, &value, depth);
                if self.rng.bool() { once } else { self.bound(ty, &once, 0) }
            }
            8 | 9 => {
                let value = self.modified(ty, depth);
                let name = self.choose(&[
                    "floor",
                    "ceil",
                    "trunc",
                    "rint",
                    "round",
                    "roundeven",
                    "canonicalize",
                ]);
                self.call(name, ty, &[&value])
            }
            10 => {
                let (size, sign) = (self.other(ty, depth), self.value(ty, depth));
                let sign = self.settled(ty, &sign);
                self.call("copysign", ty, &[&size, &sign])
            }
            11 | 12 => {
                let from = self.int_like(ty);
                let (value, name) = (self.value(from, depth), self.choose(&["sitofp", "uitofp"]));
                self.cast(name, from, &value, ty)
            }
            13 | 14 => {
                let from = self.float_like(ty);
                let value = self.modified(from, depth);
                match from.bits.cmp(&ty.bits) {
                    std::cmp::Ordering::Less => self.cast("fpext", from, &value, ty),
                    std::cmp::Ordering::Greater => self.cast("fptrunc", from, &value, ty),
                    std::cmp::Ordering::Equal => value,
                }
            }
            _ => self.select(ty, depth),
        }
    }

    pub(super) fn float_to_integer(&mut self, ty: Ty, depth: u32) -> String {
        let from = self.float_like(ty);
        let (value, name) = (self.modified(from, depth), self.choose(&["fptosi", "fptoui"]));
        match self.rng.u8(..4) {
            0 if from.bits == ty.bits => self.encoding(from, &value),
            0 | 1 => {
                let types = format!("{}.{}", ty.mangled(), from.mangled());
                self.emit(ty, format!("call {ty} @llvm.{name}.sat.{types}({from} {value})"))
            }
            _ => {
                let limit = splat(from, float_bits(2f64.powi(ty.bits as i32 - 1), from.bits));
                let (size, truth) = (self.call("fabs", from, &[&value]), ty.int(1));
                let fits = self.emit(truth, format!("fcmp olt {from} {size}, {limit}"));
                let value = if name == "fptoui" { size } else { value };
                let converted = self.kernel.define(None, format!("{name} {from} {value} to {ty}"));
                self.emit(
                    ty,
                    format!("select {truth} {fits}, {ty} {converted}, {ty} zeroinitializer"),
                )
            }
        }
    }

    pub(super) fn classify(&mut self, ty: Ty, value: &str) -> String {
        // Both kinds of NaN, or neither.
        let (classes, truth) = (self.rng.u32(..256) << 2 | self.choose(&[0, 3]), ty.int(1));
        let call =
            format!("call {truth} @llvm.is.fpclass.{}({ty} {value}, i32 {classes})", ty.mangled());
        self.emit(truth, call)
    }

    /// Its bits, with all ones for any NaN.
    pub(super) fn encoding(&mut self, ty: Ty, value: &str) -> String {
        let (int, truth) = (ty.int(ty.bits), ty.int(1));
        let is_nan = self.kernel.define(None, format!("fcmp uno {ty} {value}, {value}"));
        let bits = self.kernel.define(None, format!("bitcast {ty} {value} to {int}"));
        self.emit(
            int,
            format!("select {truth} {is_nan}, {int} {}, {int} {bits}", splat(int, u128::MAX)),
        )
    }

    /// The same, but 1 for a NaN.
    fn settled(&mut self, ty: Ty, value: &str) -> String {
        let is_nan = self.kernel.define(None, format!("fcmp uno {ty} {value}, {value}"));
        let one = splat(ty, float_bits(1.0, ty.bits));
        self.emit(ty, format!("select {} {is_nan}, {ty} {one}, {ty} {value}", ty.int(1)))
    }

    /// A value with what an instruction can do to its operands for free.
    fn modified(&mut self, ty: Ty, depth: u32) -> String {
        let mut value = self.value(ty, depth);
        if self.rng.u8(..5) == 0 {
            value = self.call("fabs", ty, &[&value]);
        }
        if self.rng.u8(..4) == 0 { self.emit(ty, format!("fneg {ty} {value}")) } else { value }
    }

    fn bound(&mut self, ty: Ty, value: &str, depth: u32) -> String {
        let bound = match self.rng.u8(..4) {
            0 => splat(ty, float_bits(self.choose(&[0.0, 1.0]), ty.bits)),
            _ => self.other(ty, depth),
        };
        let name =
            self.choose(&["minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"]);
        let result = self.call(name, ty, &[value, &bound]);
        if !matches!(name, "minnum" | "maxnum") {
            return result;
        }
        self.binary("fadd", ty, &result, &splat(ty, 0))
    }
}
