//! The tools that remedies share. A remedy writes its new instructions as IR.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{Code, Diagnostic, Phrase, say, settings::Settings};

use super::Surroundings;
use crate::{
    api::{Block, Builder, Function, Instruction, Module, Type, TypeShape, Value, opcode},
    messages, quote,
};

pub struct Repair<'m> {
    pub module: &'m Module,
    pub settings: &'m Settings,
    pub is_offered: &'m dyn Fn(&str) -> bool,
    /// The texts that were inserted, each parsed into a module of its own.
    snippets: RefCell<FxHashMap<String, Module>>,
    /// Those of [`Self::hidden_zero`], by block, type and sign.
    zeros: RefCell<FxHashMap<(Block<'m>, Type<'m>, bool), Value<'m>>>,
    replaced: RefCell<FxHashSet<Instruction<'m>>>,
    diagnostics: RefCell<Vec<Diagnostic>>,
    has_inserted: Cell<bool>,
}

impl<'m> Repair<'m> {
    pub(super) fn new(module: &'m Module, surroundings: Surroundings<'m>) -> Self {
        Self {
            module,
            settings: surroundings.settings,
            is_offered: surroundings.is_offered,
            snippets: RefCell::default(),
            zeros: RefCell::default(),
            replaced: RefCell::default(),
            diagnostics: RefCell::default(),
            has_inserted: Cell::new(false),
        }
    }

    /// Whether the code generator optimises this function.
    pub fn is_optimised(&self, function: Function<'m>) -> bool {
        super::is_optimised(self.settings, function)
    }

    /// Inserts straight-line IR, in which the arguments are `%a`, `%b` and so on. It may start with
    /// `declare` lines. Returns its last instruction.
    pub fn insert(&self, before: Instruction<'m>, arguments: &[Value<'m>], ir: &str) -> Value<'m> {
        let (declarations, body): (Vec<_>, Vec<_>) =
            ir.lines().partition(|line| line.starts_with("declare "));
        let parameter =
            |(value, name): (&Value<'_>, char)| format!("{} %{name}", value.ty().print());
        let parameters: Vec<_> = arguments.iter().zip('a'..).map(parameter).collect();
        let text = format!(
            "define void @snippet({}) {{\n{}\nret void\n}}\n{}",
            parameters.join(", "),
            body.join("\n"),
            declarations.join("\n")
        );
        let mut snippets = self.snippets.borrow_mut();
        let snippet = snippets.entry(text).or_insert_with_key(|text| {
            Module::parse(self.module.context(), text.as_bytes()).expect("a remedy writes valid IR")
        });
        self.has_inserted.set(true);
        let model = snippet.function(b"snippet").expect("it was just written");
        let last = Builder::before(self.module, before).splice(model, arguments);
        last.expect("a remedy writes an instruction")
    }

    /// Has `compute` make each element of a vector of type `ty` from those of the arguments. An
    /// argument that is no vector goes to each, and a scalar is made at once.
    pub fn for_each_element(
        &self,
        before: Instruction<'m>,
        ty: Type<'m>,
        arguments: &[Value<'m>],
        compute: impl Fn(&[Value<'m>]) -> Value<'m>,
    ) -> Value<'m> {
        let TypeShape::Vector(_, length) = ty.shape() else { return compute(arguments) };
        (0..length).fold(ty.poison(), |vector, index| {
            let elements: Vec<_> =
                arguments.iter().map(|&each| self.element(before, each, index)).collect();
            self.with_element(before, vector, index, compute(&elements))
        })
    }

    /// An element of a vector, or a scalar itself.
    pub fn element(&self, before: Instruction<'m>, vector: Value<'m>, index: u32) -> Value<'m> {
        if vector.ty().scalar() == vector.ty() {
            return vector;
        }
        let ir = format!("%element = extractelement {} %a, i32 %b", vector.ty().print());
        self.insert(before, &[vector, self.module.int_type(32).constant(index.into())], &ir)
    }

    /// The inverse of [`Self::element`].
    pub fn with_element(
        &self,
        before: Instruction<'m>,
        vector: Value<'m>,
        index: u32,
        element: Value<'m>,
    ) -> Value<'m> {
        if vector.ty() == element.ty() {
            return element;
        }
        let (whole, part) = (vector.ty().print(), element.ty().print());
        let ir = format!("%vector = insertelement {whole} %a, {part} %b, i32 %c");
        self.insert(
            before,
            &[vector, element, self.module.int_type(32).constant(index.into())],
            &ir,
        )
    }

    /// The same number or pointer, or vector of them, of which LLVM no longer knows the origin, nor
    /// the lowest `bits` bits, of at most 32. It is mixed with a zero that comes from assembly in a
    /// scalar register, so it stays uniform if it was, and costs one instruction.
    pub fn hide(&self, before: Instruction<'m>, value: Value<'m>, bits: u32) -> Value<'m> {
        let zero = "%opaque = call i32 asm \"\", \"=s,0\"(i32 0) nounwind willreturn memory(none)";
        self.mix(before, value, bits, zero)
    }

    /// The same for the passes on IR alone. The selector sees the zero, so it costs nothing.
    pub fn hide_until_selection(
        &self,
        before: Instruction<'m>,
        value: Value<'m>,
        bits: u32,
    ) -> Value<'m> {
        self.mix(before, value, bits, "%opaque = call i32 @llvm.expect(i32 0, i32 0)")
    }

    fn mix(&self, before: Instruction<'m>, value: Value<'m>, bits: u32, opaque: &str) -> Value<'m> {
        let mask = u32::MAX >> (32 - bits);
        let zero = format!("{opaque}\n%zero = and i32 %opaque, {}", mask.cast_signed());
        let (zero, scalar) = (self.insert(before, &[], &zero), value.ty().scalar());
        let ty = scalar.print();
        let mix = |width: u32| match width {
            32 => "%hidden = xor i32 %bits, %b".to_owned(),
            _ => format!(
                "%noise = {} i32 %b to i{width}
                 %hidden = xor i{width} %bits, %noise",
                if width < 32 { "trunc" } else { "zext" }
            ),
        };
        let ir = match scalar.shape() {
            TypeShape::Int(width) => mix(width).replace("%bits", "%a"),
            TypeShape::Pointer(_) => format!("%hidden = getelementptr i8, {ty} %a, i32 %b"),
            _ => {
                let width = self.module.layout().store_size(scalar) as u32 * 8;
                format!(
                    "%bits = bitcast {ty} %a to i{width}
                     {}
                     %number = bitcast i{width} %hidden to {ty}",
                    mix(width)
                )
            }
        };
        self.for_each_element(before, value.ty(), &[value, zero], |each| {
            self.insert(before, each, &ir)
        })
    }

    /// Hides an operand of an instruction from that instruction alone.
    pub fn hide_operand(&self, user: Instruction<'m>, index: usize, bits: u32) {
        let operand = user.operand(index).expect("a remedy names an operand that exists");
        user.set_operand(index, self.hide(user, operand, bits));
    }

    /// A floating-point zero of at most 32 bits, or a vector of them, that LLVM cannot see to be one.
    /// A block has one of each, so it costs next to nothing.
    pub fn hidden_zero(&self, user: Instruction<'m>, ty: Type<'m>, is_negative: bool) -> Value<'m> {
        let (block, scalar) = (user.block(), ty.scalar());
        let mut zeros = self.zeros.borrow_mut();
        let zero = *zeros.entry((block, scalar, is_negative)).or_insert_with(|| {
            let first = block.instructions().find(|each| each.opcode() != opcode::PHI);
            let width = self.module.layout().store_size(scalar) * 8;
            let ir = format!(
                "%bits = call i{width} asm \"\", \"=s,0\"(i{width} {}) nounwind willreturn memory(none)
                 %zero = bitcast i{width} %bits to {}",
                u64::from(is_negative) << (width - 1),
                scalar.print()
            );
            self.insert(first.unwrap_or(user), &[], &ir)
        });
        self.for_each_element(user, ty, &[], |_| zero)
    }

    /// Keeps the code generator from the instructions of a feature, unless the function asks for one
    /// by its intrinsic. No other feature may imply this one, for that would go too.
    pub fn turn_off(&self, function: Function<'m>, feature: &str, intrinsic: &str) {
        if function.instructions().all(|each| each.intrinsic() != Some(intrinsic)) {
            let own = function.string_attribute("target-features").unwrap_or_default();
            let comma = if own.is_empty() { "" } else { "," };
            let features = format!("{}{comma}-{feature}", String::from_utf8_lossy(own));
            function.set_attribute(self.module, "target-features", &features);
        }
    }

    /// `old` is erased at the end of the stage.
    pub fn replace(&self, old: Instruction<'m>, new: Value<'m>) {
        old.replace_uses_with(new);
        self.replaced.borrow_mut().insert(old);
    }

    pub(super) fn has_replaced(&self, instruction: Instruction<'m>) -> bool {
        self.replaced.borrow().contains(&instruction)
    }

    /// Refuses a function, once, for what it `does` at an instruction.
    pub fn refuse(&self, at: Instruction<'m>, does: Phrase, advice: Phrase) {
        let message = say::function_does(String::from_utf8_lossy(at.function().name()), &does);
        if self.diagnostics.borrow().last().is_none_or(|last| last.message != message) {
            let error = Diagnostic::error(Code::Unsupported, message).note(advice);
            self.report(quote::place(error, at));
        }
    }

    pub fn report(&self, diagnostic: Diagnostic) {
        self.diagnostics.borrow_mut().push(diagnostic);
    }

    pub(super) fn finish(self) -> Vec<Diagnostic> {
        self.replaced.into_inner().into_iter().for_each(Instruction::erase);
        let mut diagnostics = self.diagnostics.into_inner();
        if self.has_inserted.get()
            && let Err(complaint) = self.module.verify()
        {
            diagnostics.push(messages::ours(say::repair_invalid(), &complaint));
        }
        diagnostics
    }
}
