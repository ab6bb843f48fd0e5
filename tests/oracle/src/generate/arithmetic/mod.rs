//! Kernels that put the code generator to the test: integers, floats, vectors and control flow.
//!
//! The IR decides every bit that they store. Divisors and shifts are guarded, and neither the
//! payload of a NaN nor the sign of the zero from a `minnum` is ever seen.

mod control;
mod float;
mod inputs;
mod integer;
mod kernel;
mod vector;

use fastrand::Rng;

pub use self::kernel::{CELL, GROUP_SIZE, ITEMS, Kernel, Line, ROW, Ty};
use super::choose;

const USUAL_WIDTHS: &[u32] = &[8, 16, 16, 32, 32, 32, 32, 64, 64];
const ODD_WIDTHS: &[u32] = &[1, 2, 3, 7, 12, 15, 17, 23, 24, 25, 31, 33, 40, 48, 63, 65, 96, 128];

/// What a kernel is mostly about.
#[derive(Clone, Copy, PartialEq)]
enum Theme {
    Integer,
    Float,
    Vector,
    Control,
}

struct Builder {
    rng: Rng,
    theme: Theme,
    /// In how many of eight cases an input is the same in all lanes, and so in a scalar register.
    uniformity: u8,
    kernel: Kernel,
    /// The values that dominate the end of the kernel so far.
    scope: Vec<(String, Ty)>,
}

pub fn generate(seed: u64) -> Kernel {
    let mut rng = Rng::with_seed(seed);
    let themes = [Theme::Integer, Theme::Integer, Theme::Float, Theme::Vector, Theme::Control];
    let (theme, uniformity) = (choose(&mut rng, &themes), choose(&mut rng, &[0, 0, 2, 4, 8]));
    let kernel = Kernel::new(format!("k{seed}"));
    let mut builder = Builder { rng, theme, uniformity, kernel, scope: Vec::new() };
    if theme == Theme::Control {
        builder.control_flow();
    } else {
        for _ in 0..builder.rng.usize(2..5) {
            let (ty, depth) = (builder.any_type(), builder.rng.u32(1..4));
            let value = builder.operation(ty, depth);
            builder.output(&value, ty);
        }
    }
    builder.kernel.prune();
    builder.kernel
}

impl Builder {
    fn any_type(&mut self) -> Ty {
        let floats = match self.theme {
            Theme::Integer => 0,
            Theme::Float => 7,
            Theme::Vector | Theme::Control => 2,
        };
        let is_vector = self.rng.u8(..8) < if self.theme == Theme::Vector { 7 } else { 1 };
        let count = if is_vector { self.choose(&[2, 2, 2, 3, 4, 4]) } else { 1 };
        let shape = Ty { is_float: false, bits: 32, count };
        if self.rng.u8(..8) < floats { self.float_like(shape) } else { self.int_like(shape) }
    }

    fn int_like(&mut self, shape: Ty) -> Ty {
        let widths = if self.rng.u8(..5) == 0 { ODD_WIDTHS } else { USUAL_WIDTHS };
        let bits = self.choose(widths);
        shape.int(if shape.count > 1 { bits.min(64) } else { bits })
    }

    fn float_like(&mut self, shape: Ty) -> Ty {
        Ty { is_float: true, bits: self.choose(&[16, 32, 32, 64]), ..shape }
    }

    /// An operand: an earlier value, a constant, an input, or a new operation.
    fn value(&mut self, ty: Ty, depth: u32) -> String {
        let earlier: Vec<_> = self.scope.iter().filter(|(_, it)| *it == ty).collect();
        match self.rng.u8(..10) {
            0..3 if !earlier.is_empty() => earlier[self.rng.usize(..earlier.len())].0.clone(),
            _ if depth > 0 && self.rng.u8(..4) != 0 => self.operation(ty, depth - 1),
            3..8 if !earlier.is_empty() && self.theme == Theme::Control => {
                earlier[self.rng.usize(..earlier.len())].0.clone()
            }
            _ => self.input(ty),
        }
    }

    /// A second operand, which is often a constant.
    fn other(&mut self, ty: Ty, depth: u32) -> String {
        if self.rng.u8(..3) == 0 { self.constant(ty) } else { self.value(ty, depth) }
    }

    fn operation(&mut self, ty: Ty, depth: u32) -> String {
        let is_about_vectors = self.theme == Theme::Vector || ty.count > 1;
        let result = match self.rng.u8(..12) {
            0 => self.select(ty, depth),
            1..5 if is_about_vectors && ty.bits <= 64 => self.vector_operation(ty, depth),
            _ if ty.is_float => self.float_operation(ty, depth),
            _ => self.integer_operation(ty, depth),
        };
        self.scope.push((result.clone(), ty));
        result
    }

    fn select(&mut self, ty: Ty, depth: u32) -> String {
        let (yes, no) = (self.value(ty, depth), self.other(ty, depth));
        let (shape, condition) = match self.rng.u8(..4) {
            // As a minimum or a maximum is written, or nearly.
            0 | 1 => (ty, self.compare(ty, &yes, &no)),
            2 => (ty.times(1), self.condition(ty.times(1), depth)),
            _ => (ty, self.condition(ty, depth)),
        };
        let (yes, no) = if self.rng.bool() { (yes, no) } else { (no, yes) };
        self.emit(ty, format!("select {} {condition}, {ty} {yes}, {ty} {no}", shape.int(1)))
    }

    /// A truth value for each element of `shape`.
    fn condition(&mut self, shape: Ty, depth: u32) -> String {
        let truth = shape.int(1);
        if depth > 0 && self.rng.u8(..4) == 0 {
            let [left, right] = [(); 2].map(|()| self.condition(shape, depth - 1));
            let name = self.choose(&["and", "or", "xor"]);
            return self.binary(name, truth, &left, &right);
        }
        let ty = Ty { count: shape.count, ..self.any_type() };
        let ty = if ty.count > 1 { Ty { bits: ty.bits.min(64), ..ty } } else { ty };
        let left = self.value(ty, depth);
        if ty.is_float && self.rng.u8(..5) == 0 {
            return self.classify(ty, &left);
        }
        let right = self.other(ty, depth.saturating_sub(1));
        self.compare(ty, &left, &right)
    }

    fn compare(&mut self, ty: Ty, left: &str, right: &str) -> String {
        let relation = self.choose(&["eq", "ne", "lt", "le", "gt", "ge"]);
        let name = match (ty.is_float, relation) {
            (true, _) if self.rng.u8(..8) == 0 => self.choose(&["fcmp ord", "fcmp uno"]).into(),
            (true, _) => format!("fcmp {}{relation}", self.choose(&["o", "u"])),
            (false, "eq" | "ne") => format!("icmp {relation}"),
            (false, _) => format!("icmp {}{relation}", self.choose(&["s", "u"])),
        };
        self.emit(ty.int(1), format!("{name} {ty} {left}, {right}"))
    }

    fn output(&mut self, value: &str, ty: Ty) {
        let bits = if ty.is_float { self.encoding(ty, value) } else { value.into() };
        let (ty, extension) = (ty.int(ty.bits), self.choose(&["zext", "sext"]));
        let wide = self.resize(extension, ty, &bits, ty.container());
        self.kernel.store(&wide, ty.container());
    }

    fn resize(&mut self, extension: &str, from: Ty, value: &str, to: Ty) -> String {
        match from.bits.cmp(&to.bits) {
            std::cmp::Ordering::Equal => value.into(),
            std::cmp::Ordering::Less => self.cast(extension, from, value, to),
            std::cmp::Ordering::Greater => self.cast("trunc", from, value, to),
        }
    }

    fn cast(&mut self, name: &str, from: Ty, value: &str, to: Ty) -> String {
        self.emit(to, format!("{name} {from} {value} to {to}"))
    }

    fn binary(&mut self, name: &str, ty: Ty, left: &str, right: &str) -> String {
        self.emit(ty, format!("{name} {ty} {left}, {right}"))
    }

    /// An intrinsic whose operands and result have one type.
    fn call(&mut self, name: &str, ty: Ty, operands: &[&str]) -> String {
        let operands: Vec<_> = operands.iter().map(|it| format!("{ty} {it}")).collect();
        self.emit(ty, format!("call {ty} @llvm.{name}.{}({})", ty.mangled(), operands.join(", ")))
    }

    fn emit(&mut self, ty: Ty, text: String) -> String {
        let fits_a_cell = ty.container().bits as usize * ty.count <= 8 * CELL;
        self.kernel.define(fits_a_cell.then_some(ty), text)
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choose(&mut self.rng, choices)
    }
}
