//! Finds where a module's own data layout would have meant something else than the target's.
//!
//! The target's may take its place only if every type that the module has is laid out alike in
//! both, pointers of the spaces that it uses have indices as wide, and its functions and allocas
//! are where the target has them. A part that is not known here counts as a difference.

use rustc_hash::FxHashSet;
use wavesmith_ir::{Phrase, diagnostic::excerpt, say, view::AddressSpace};

use crate::api::{Layout, Module, Type, TypeShape, Value, opcode};

/// `texts` are the module's layout and the target's. The module need not be valid.
pub fn difference(module: &Module, texts: [&str; 2], target: Layout<'_>) -> Option<Phrase> {
    let [own_parts, target_parts] = texts.map(|text| text.split('-').collect::<Vec<_>>());
    let mut differing = (own_parts.iter().filter(|part| !target_parts.contains(part)))
        .chain(target_parts.iter().filter(|part| !own_parts.contains(part)));
    let mut bears_on_types = false;
    let direct = differing.find_map(|part| {
        let (letters, rest) =
            part.split_at(part.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(part.len()));
        let space = rest.parse().ok().map(AddressSpace);
        match letters {
            "a" | "f" | "i" | "p" | "v" => bears_on_types = true,
            "A" if space != Some(AddressSpace::PRIVATE) && has_alloca_in(module, space) => {
                return Some(say::allocas_elsewhere(rest));
            }
            "P" if module.functions().any(|each| each.ty().space() != Some(AddressSpace::FLAT)) => {
                return Some(say::functions_elsewhere(rest));
            }
            // These say what is fast, how symbols are spelt, or what a pass may assume or create.
            "A" | "P" | "G" | "S" | "Fi" | "Fn" | "e" | "m" | "n" | "ni" => {}
            _ => return Some(say::foreign_layout_part(part)),
        }
        None
    });
    if direct.is_some() || !bears_on_types {
        return direct;
    }

    let layouts = [module.layout(), target];
    let in_type = |ty: Type<'_>| match ty.shape() {
        // Offsets and sizes follow from the alignments of the structures and the scalars in them.
        TypeShape::Struct(_) if ty.is_sized() => {
            compare(ty, "alignment", layouts.map(|layout| layout.alignment(ty).into()))
        }
        TypeShape::Pointer(space) => of_scalar(ty, layouts).or_else(|| {
            compare(
                ty,
                "index width",
                [&own_parts, &target_parts].map(|parts| index_bits(parts, space)),
            )
        }),
        TypeShape::Int(_) | TypeShape::Float(_) | TypeShape::BFloat | TypeShape::Vector(..) => {
            of_scalar(ty, layouts)
        }
        _ => None,
    };
    types_in(module).into_iter().find_map(in_type).or_else(|| {
        let unaligned = module.variables().filter(|variable| variable.alignment() == 0);
        unaligned.map(|variable| variable.value_type()).filter(|ty| ty.is_sized()).find_map(|ty| {
            let [own, target] = layouts.map(|layout| u64::from(layout.preferred_alignment(ty)));
            compare(ty, "preferred alignment", [own.max(target), target])
        })
    })
}

/// A flat alloca is repaired later.
fn has_alloca_in(module: &Module, space: Option<AddressSpace>) -> bool {
    let mut instructions = module.instructions();
    space != Some(AddressSpace::FLAT)
        && instructions.any(|each| each.opcode() == opcode::ALLOCA && each.ty().space() == space)
}

fn of_scalar(ty: Type<'_>, layouts: [Layout<'_>; 2]) -> Option<Phrase> {
    compare(ty, "size", layouts.map(|layout| layout.store_size(ty)))
        .or_else(|| compare(ty, "alignment", layouts.map(|layout| layout.alignment(ty).into())))
}

fn compare(ty: Type<'_>, what: &str, [own, target]: [u64; 2]) -> Option<Phrase> {
    let name = || excerpt(&ty.print());
    (own != target).then(|| say::measure_differs(name(), what, own, target))
}

/// From `pSPACE:SIZE:ALIGNMENT:PREFERRED:INDEX`, which the C API does not tell. A space without
/// such a part is like space 0.
fn index_bits(parts: &[&str], space: AddressSpace) -> u64 {
    let of = |space: u32| {
        parts.iter().rev().find_map(|part| {
            let fields: Vec<_> = part.strip_prefix('p')?.split(':').collect();
            let own = if fields[0].is_empty() { 0 } else { fields[0].parse().ok()? };
            fields.get(4).or(fields.get(1)).filter(|_| own == space)?.parse().ok()
        })
    };
    of(space.0).or_else(|| of(0)).unwrap_or(64)
}

/// Every type of a value, every type that is indexed, allocated or passed in memory, and their
/// parts. Parts come first, as a rule.
fn types_in(module: &Module) -> Vec<Type<'_>> {
    let mut found = Found::default();
    for symbol in module.symbols() {
        found.add_type(symbol.value_type());
        found.add_constant(symbol.value());
    }
    for function in module.functions() {
        let parameters = function.parameters().map(Value::ty);
        parameters.chain(function.attribute_types()).for_each(|ty| found.add_type(ty));
        for instruction in function.instructions() {
            found.add_types_of(*instruction);
            if instruction.opcode() == opcode::ALLOCA {
                found.add_type(instruction.allocated_type());
            } else if instruction.is_call() {
                instruction.attribute_types().for_each(|ty| found.add_type(ty));
            }
            let constants = instruction.operands().filter(|operand| operand.is_constant());
            constants.for_each(|constant| found.add_constant(constant));
        }
    }
    found.types.reverse();
    found.types
}

#[derive(Default)]
struct Found<'m> {
    types: Vec<Type<'m>>,
    seen_types: FxHashSet<Type<'m>>,
    seen_constants: FxHashSet<Value<'m>>,
}

impl<'m> Found<'m> {
    fn add_type(&mut self, ty: Type<'m>) {
        if !self.seen_types.insert(ty) {
            return;
        }
        self.types.push(ty);
        match ty.shape() {
            TypeShape::Vector(part, _)
            | TypeShape::Array(part, _)
            | TypeShape::Function { result: part, .. } => self.add_type(part),
            TypeShape::Struct(count) => {
                (0..count).filter_map(|index| ty.field(index)).for_each(|part| self.add_type(part));
            }
            _ => {}
        }
    }

    fn add_types_of(&mut self, value: Value<'m>) {
        self.add_type(value.ty());
        value.gep_source().into_iter().for_each(|(source, _)| self.add_type(source));
    }

    fn add_constant(&mut self, constant: Value<'m>) {
        if !self.seen_constants.insert(constant) {
            return;
        }
        // Variables can refer to one another in a chain of any length.
        let mut pending = vec![constant];
        while let Some(constant) = pending.pop() {
            self.add_types_of(constant);
            pending.extend(constant.operands().filter(|&each| self.seen_constants.insert(each)));
        }
    }
}
