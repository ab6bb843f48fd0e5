//! Integer operations, and the patterns that the code generator has instructions for.

use super::{Builder, Theme, Ty, inputs::splat};
use crate::interpreter::mask;

impl Builder {
    pub(super) fn integer_operation(&mut self, ty: Ty, depth: u32) -> String {
        if self.theme == Theme::Float && self.rng.bool() {
            return self.float_to_integer(ty, depth);
        }
        match self.rng.u8(..24) {
            0..4 => {
                let (left, right) = (self.value(ty, depth), self.other(ty, depth));
                let name = self.choose(&["add", "sub", "mul", "and", "or", "xor"]);
                self.binary(name, ty, &left, &right)
            }
            4 | 5 => self.shift(ty, depth),
            6 | 7 => self.divide(ty, depth),
            8 | 9 => self.sum_of_products(ty, depth),
            10 => self.carry(ty, depth),
            11 if ty.bits <= 64 => self.high_product(ty, depth),
            12 | 13 => self.logic(ty, depth),
            14 => self.bytes(ty, depth),
            15 => self.overflow(ty, depth),
            16 | 17 => {
                let (left, right) = (self.value(ty, depth), self.other(ty, depth));
                let name = self.choose(&[
                    "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat", "umin", "umax", "smin", "smax",
                ]);
                self.call(name, ty, &[&left, &right])
            }
            18 => self.clamp(ty, depth),
            19 | 20 => self.unary(ty, depth),
            21 => {
                let (condition, extension) =
                    (self.condition(ty, depth), self.choose(&["zext", "sext"]));
                self.resize(extension, ty.int(1), &condition, ty)
            }
            _ => {
                let (from, extension) = (self.int_like(ty), self.choose(&["zext", "sext"]));
                let value = self.value(from, depth);
                self.resize(extension, from, &value, ty)
            }
        }
    }

    /// A value of which the compiler can tell that it has few significant bits.
    fn narrow(&mut self, ty: Ty, depth: u32) -> String {
        let bits = self.choose(&[8, 8, 12, 16, 16, 22, 23, 24, 24, 25, 31, 32, 33]);
        if bits >= ty.bits {
            return self.value(ty, depth);
        }
        let rest = splat(ty, (ty.bits - bits).into());
        if self.rng.u8(..3) == 0 {
            let (value, extension) =
                (self.value(ty.int(bits), depth), self.choose(&["zext", "sext"]));
            return self.cast(extension, ty.int(bits), &value, ty);
        }
        let value = self.value(ty, depth);
        match self.choose(&["and", "lshr", "ashr", "shl"]) {
            "and" => self.binary("and", ty, &value, &splat(ty, mask(bits))),
            "shl" => {
                let high = self.binary("shl", ty, &value, &rest);
                self.binary("ashr", ty, &high, &rest)
            }
            name => self.binary(name, ty, &value, &rest),
        }
    }

    fn amount(&mut self, ty: Ty, depth: u32) -> String {
        if self.rng.bool() {
            return splat(ty, self.rng.u32(..ty.bits).into());
        }
        let (amount, least) = (self.value(ty, depth), splat(ty, (ty.bits - 1).into()));
        match self.rng.u8(..4) {
            0 => self.call("umin", ty, &[&amount, &least]),
            1 if ty.bits > 1 => self.binary("urem", ty, &amount, &splat(ty, ty.bits.into())),
            _ => self.binary("and", ty, &amount, &least),
        }
    }

    fn shift(&mut self, ty: Ty, depth: u32) -> String {
        let (value, amount) = (self.value(ty, depth), self.amount(ty, depth / 2));
        match self.choose(&["shl", "lshr", "ashr", "field", "fshl", "fshr", "ushl.sat", "sshl.sat"])
        {
            "field" => {
                let (low, width) = (self.binary("lshr", ty, &value, &amount), self.amount(ty, 0));
                let above = self.binary("shl", ty, &splat(ty, 1), &width);
                let field = self.binary("sub", ty, &above, &splat(ty, 1));
                self.binary("and", ty, &low, &field)
            }
            name @ ("fshl" | "fshr") => {
                let low = if self.rng.bool() { value.clone() } else { self.other(ty, depth) };
                let amount = if self.rng.bool() { amount } else { self.other(ty, 0) };
                self.call(name, ty, &[&value, &low, &amount])
            }
            name if name.ends_with("sat") => self.call(name, ty, &[&value, &amount]),
            name => self.binary(name, ty, &value, &amount),
        }
    }

    fn divide(&mut self, ty: Ty, depth: u32) -> String {
        // A long division is much code.
        if ty.bits == 1 || ty.bits * ty.count as u32 > 64 && self.rng.u8(..4) != 0 {
            return self.logic(ty, depth);
        }
        let (name, is_narrow) = (self.choose(&["udiv", "urem", "sdiv", "srem"]), self.rng.bool());
        let [dividend, mut divisor] = [depth, depth / 2]
            .map(|depth| if is_narrow { self.narrow(ty, depth) } else { self.value(ty, depth) });
        let (all, truth) = (mask(ty.bits), ty.int(1));
        if self.rng.u8(..3) == 0 {
            let constant = self.bits(ty).clamp(1, all - 1);
            return self.binary(name, ty, &dividend, &splat(ty, constant));
        }
        let mut equals = |value: &str, bits| {
            self.emit(truth, format!("icmp eq {ty} {value}, {}", splat(ty, bits)))
        };
        let mut is_bad = equals(&divisor, 0);
        if name.starts_with('s') {
            let (is_least, negates) =
                (equals(&dividend, 1 << (ty.bits - 1)), equals(&divisor, all));
            let overflows = self.binary("and", truth, &is_least, &negates);
            is_bad = self.binary("or", truth, &is_bad, &overflows);
        }
        divisor = self
            .emit(ty, format!("select {truth} {is_bad}, {ty} {}, {ty} {divisor}", splat(ty, 1)));
        self.binary(name, ty, &dividend, &divisor)
    }

    fn sum_of_products(&mut self, ty: Ty, depth: u32) -> String {
        let mut sum = self.other(ty, depth);
        for _ in 0..self.choose(&[1, 1, 2]) {
            let left = self.narrow(ty, depth / 2);
            let right = if self.rng.u8(..4) == 0 { self.constant(ty) } else { self.narrow(ty, 0) };
            let (product, name) =
                (self.binary("mul", ty, &left, &right), self.choose(&["add", "add", "sub"]));
            sum = self.binary(name, ty, &sum, &product);
        }
        sum
    }

    fn carry(&mut self, ty: Ty, depth: u32) -> String {
        let (left, right) = (self.value(ty, depth), self.other(ty, depth));
        let name = self.choose(&["add", "sub"]);
        let low = self.binary(name, ty, &left, &right);
        let carry = match self.rng.u8(..3) {
            0 => self.compare(ty, &low, &right),
            _ => self.emit(ty.int(1), format!("icmp ult {ty} {low}, {left}")),
        };
        let extension = self.choose(&["zext", "zext", "sext"]);
        let carry = self.resize(extension, ty.int(1), &carry, ty);
        let mut terms =
            [carry, self.value(ty, 0), if self.rng.bool() { low } else { self.other(ty, 0) }];
        self.rng.shuffle(&mut terms);
        let high = self.binary(name, ty, &terms[0], &terms[1]);
        let name = self.choose(&["add", "sub"]);
        self.binary(name, ty, &high, &terms[2])
    }

    fn high_product(&mut self, ty: Ty, depth: u32) -> String {
        let (wide, extension) = (ty.int(2 * ty.bits), self.choose(&["zext", "sext"]));
        let [left, right] = [depth, 0].map(|depth| {
            let value =
                if self.rng.bool() { self.narrow(ty, depth) } else { self.value(ty, depth) };
            self.cast(extension, ty, &value, wide)
        });
        let (name, shift) =
            self.choose(&[("mul", ty.bits), ("mul", ty.bits - 1), ("add", 1), ("add", ty.bits)]);
        let full = self.binary(name, wide, &left, &right);
        let high = self.binary("lshr", wide, &full, &splat(wide, shift.into()));
        self.cast("trunc", wide, &high, ty)
    }

    /// A tree of bitwise operations on three values.
    fn logic(&mut self, ty: Ty, depth: u32) -> String {
        let mut terms = vec![self.value(ty, depth), self.value(ty, 0), self.other(ty, 0)];
        let mut result = terms[0].clone();
        for _ in 0..self.rng.u8(2..6) {
            let mut other = terms[self.rng.usize(..terms.len())].clone();
            if self.rng.u8(..4) == 0 {
                other = self.binary("xor", ty, &other, &splat(ty, u128::MAX));
            }
            if self.rng.u8(..3) == 0 {
                result = terms[self.rng.usize(..terms.len())].clone();
            }
            let name = self.choose(&["and", "or", "xor"]);
            result = self.binary(name, ty, &result, &other);
            terms.push(result.clone());
        }
        result
    }

    /// Bytes of two values, put together anew or multiplied in pairs.
    fn bytes(&mut self, ty: Ty, depth: u32) -> String {
        if ty.bits < 16 {
            return self.logic(ty, depth);
        }
        let (sources, count) = ([self.value(ty, depth), self.value(ty, 0)], (ty.bits / 8).min(4));
        let (is_product, extensions) =
            (self.rng.bool(), [(); 2].map(|()| self.choose(&["zext", "sext"])));
        let mut result = if is_product { self.other(ty, 0) } else { splat(ty, 0) };
        for place in 0..count {
            let byte = |builder: &mut Self, source: usize, extension| {
                let from = if builder.rng.bool() { place } else { builder.rng.u32(..count) };
                let low =
                    builder.binary("lshr", ty, &sources[source], &splat(ty, (8 * from).into()));
                let byte = builder.cast("trunc", ty, &low, ty.int(8));
                builder.cast(extension, ty.int(8), &byte, ty)
            };
            result = if is_product {
                let [left, right] = [0, 1].map(|source| byte(self, source, extensions[source]));
                let product = self.binary("mul", ty, &left, &right);
                self.binary("add", ty, &product, &result)
            } else {
                let (source, extension) =
                    (self.rng.usize(..2), self.choose(&["zext", "zext", "zext", "sext"]));
                let byte = byte(self, source, extension);
                let placed = self.binary("shl", ty, &byte, &splat(ty, (8 * place).into()));
                self.binary("or", ty, &result, &placed)
            };
        }
        result
    }

    fn overflow(&mut self, ty: Ty, depth: u32) -> String {
        let (left, right) = (self.value(ty, depth), self.other(ty, depth));
        let name = self.choose(&["uadd", "sadd", "usub", "ssub", "umul", "smul"]);
        let (pair, mangled) = (format!("{{ {ty}, {} }}", ty.int(1)), ty.mangled());
        let call =
            format!("call {pair} @llvm.{name}.with.overflow.{mangled}({ty} {left}, {ty} {right})");
        let both = self.kernel.define(None, call);
        let value = self.emit(ty, format!("extractvalue {pair} {both}, 0"));
        let flag = self.emit(ty.int(1), format!("extractvalue {pair} {both}, 1"));
        let (flag, name) =
            (self.resize("zext", ty.int(1), &flag, ty), self.choose(&["add", "sub", "xor"]));
        let other = if self.rng.bool() { value } else { self.value(ty, 0) };
        self.binary(name, ty, &other, &flag)
    }

    fn clamp(&mut self, ty: Ty, depth: u32) -> String {
        let mut value = self.value(ty, depth);
        let names = self.choose(&[["smin", "smax"], ["umin", "umax"], ["smin", "umax"]]);
        for _ in 0..2 {
            let bound = if self.rng.bool() { self.constant(ty) } else { self.value(ty, 0) };
            let name = self.choose(&names);
            value = self.call(name, ty, &[&value, &bound]);
        }
        value
    }

    fn unary(&mut self, ty: Ty, depth: u32) -> String {
        let (value, mangled) = (self.value(ty, depth), ty.mangled());
        match self.choose(&["ctpop", "bitreverse", "bswap", "ctlz", "cttz", "abs", "scmp", "ucmp"])
        {
            name @ ("ctlz" | "cttz" | "abs") => {
                self.emit(ty, format!("call {ty} @llvm.{name}.{mangled}({ty} {value}, i1 false)"))
            }
            name @ ("scmp" | "ucmp") if ty.bits > 1 => {
                let other = self.other(ty, depth);
                self.emit(
                    ty,
                    format!(
                        "call {ty} @llvm.{name}.{mangled}.{mangled}({ty} {value}, {ty} {other})"
                    ),
                )
            }
            "bswap" if ty.bits.is_multiple_of(16) => self.call("bswap", ty, &[&value]),
            "bitreverse" => self.call("bitreverse", ty, &[&value]),
            _ => self.call("ctpop", ty, &[&value]),
        }
    }
}
