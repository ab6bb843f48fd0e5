//! Operations that move data between the elements of vectors.

use super::{Builder, Ty, inputs::literal};

const INDEX: Ty = Ty { is_float: false, bits: 32, count: 1 };

impl Builder {
    pub(super) fn vector_operation(&mut self, ty: Ty, depth: u32) -> String {
        let source = ty.times(self.choose(&[2, 3, 4, if ty.bits <= 32 { 8 } else { 4 }]));
        match (self.rng.u8(..4), ty.count) {
            (0, _) if !ty.is_float => self.reinterpret(ty, depth),
            (1, 1) => self.reduce(source, depth),
            (_, 1) => {
                let (vector, index) = (self.part(source, depth), self.index(source));
                self.emit(ty, format!("extractelement {source} {vector}, i32 {index}"))
            }
            (1, _) => {
                let (vector, element) = (self.other(ty, depth), self.other(ty.times(1), depth));
                let (index, scalar) = (self.index(ty), ty.times(1));
                self.emit(
                    ty,
                    format!("insertelement {ty} {vector}, {scalar} {element}, i32 {index}"),
                )
            }
            _ => {
                let (left, right) = (self.part(source, depth), self.part(source, 0));
                let choices: Vec<_> =
                    (0..ty.count).map(|_| self.rng.u128(..2 * source.count as u128)).collect();
                let mask = INDEX.times(ty.count);
                let choices = literal(mask, &choices);
                self.emit(
                    ty,
                    format!("shufflevector {source} {left}, {source} {right}, {mask} {choices}"),
                )
            }
        }
    }

    /// A vector to take apart. A long one is an input, since a cell holds no wider form of it.
    fn part(&mut self, ty: Ty, depth: u32) -> String {
        self.value(ty, if ty.count > 4 { 0 } else { depth })
    }

    fn index(&mut self, vector: Ty) -> String {
        if self.rng.bool() {
            return self.rng.usize(..vector.count).to_string();
        }
        let index = self.value(INDEX, 0);
        self.binary("urem", INDEX, &index, &vector.count.to_string())
    }

    fn reinterpret(&mut self, ty: Ty, depth: u32) -> String {
        let total = ty.bits * ty.count as u32;
        let fits =
            |bits: &u32| total.is_multiple_of(*bits) && total / bits <= 8 && *bits != ty.bits;
        let widths: Vec<_> =
            [1, 4, 8, 16, 32, 64, total.min(128)].into_iter().filter(fits).collect();
        if widths.is_empty() {
            return self.value(ty, depth);
        }
        let bits = self.choose(&widths);
        let from = ty.int(bits).times((total / bits) as usize);
        let value =
            if from.count > 1 && bits > 64 { self.input(from) } else { self.part(from, depth) };
        self.cast("bitcast", from, &value, ty)
    }

    fn reduce(&mut self, from: Ty, depth: u32) -> String {
        let (ty, vector) = (from.times(1), self.part(from, depth));
        let name = match ty.is_float {
            true => self.choose(&["fadd", "fmul", "fminimum", "fmaximum"]),
            false => {
                self.choose(&["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"])
            }
        };
        let has_start = matches!(name, "fadd" | "fmul");
        let start = if has_start { format!("{ty} {}, ", self.other(ty, 0)) } else { String::new() };
        self.emit(
            ty,
            format!(
                "call {ty} @llvm.vector.reduce.{name}.{}({start}{from} {vector})",
                from.mangled()
            ),
        )
    }
}
