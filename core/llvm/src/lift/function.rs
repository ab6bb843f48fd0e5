//! Lifts a function: its attributes, arguments and blocks.

use rustc_hash::FxHashMap;
use wavesmith_ir::view::{
    self, Argument, Attributes, BlockId, Opcode, Operand, PrimaryMap, TypeKind, ValueId,
};

use super::{Lifter, id, symbol, text};
use crate::api::{Block, Function, TypeShape, Value};

/// The ids of a function's values and blocks, which are needed before they are lifted.
#[derive(Default)]
pub(super) struct Numbering<'m> {
    values: FxHashMap<Value<'m>, ValueId>,
    pub blocks: FxHashMap<Block<'m>, BlockId>,
}

impl<'m> Numbering<'m> {
    fn of(function: Function<'m>) -> Self {
        let values = function.parameters().chain(function.instructions().map(|each| *each));
        Self {
            values: values.enumerate().map(|(index, value)| (value, id(index))).collect(),
            blocks: function
                .blocks()
                .enumerate()
                .map(|(index, block)| (block, id(index)))
                .collect(),
        }
    }
}

/// Gives unnamed values and blocks the numbers that LLVM prints for them.
#[derive(Default)]
struct Slots(u32);

impl Slots {
    fn take(&mut self, is_numbered: bool) -> u32 {
        let slot = self.0;
        self.0 += u32::from(is_numbered);
        slot
    }
}

impl<'m> Lifter<'m> {
    pub(super) fn function(&mut self, function: Function<'m>) -> view::Function {
        let TypeShape::Function { result, variadic } = function.value_type().shape() else {
            unreachable!("a function has a function type");
        };
        let numbering = Numbering::of(function);
        let mut values = PrimaryMap::with_capacity(numbering.values.len());
        let mut blocks = PrimaryMap::with_capacity(numbering.blocks.len());
        let mut slots = Slots::default();

        for (parameter, index) in function.parameters().zip(0..) {
            let has = |kind| function.parameter_has(index, kind);
            let argument = Argument {
                in_register: has(self.kinds.in_register),
                by_value: has(self.kinds.by_value),
                by_reference: has(self.kinds.by_reference),
                immediate: has(self.kinds.immediate),
            };
            values.push(self.value(parameter, Opcode::Argument(argument), id(0), &mut slots));
        }
        let argument_count = values.len() as u32;
        for block in function.blocks() {
            let (start, slot) = (values.len() as u32, slots.take(block.name().is_empty()));
            let mut last = None;
            for instruction in block.instructions() {
                let opcode = self.opcode(instruction, &numbering);
                // A switch's cases are in its opcode.
                let count = if matches!(opcode, Opcode::Switch(_)) { 1 } else { usize::MAX };
                let mut value = self.value(*instruction, opcode, blocks.next_key(), &mut slots);
                for operand in instruction.operands().take(count) {
                    match numbering.values.get(&operand) {
                        Some(&local) => value.operands.push(Operand::Value(local)),
                        None if operand.is_block() => {}
                        None => value.operands.push(Operand::Constant(self.constant(operand))),
                    }
                }
                value.position = self.source.of_instruction(instruction);
                values.push(value);
                last = Some(instruction);
            }
            let successors = last.into_iter().flat_map(|terminator| terminator.successors());
            blocks.push(view::Block {
                name: text(block.name()).into(),
                slot,
                range: start..values.len() as u32,
                successors: successors.map(|successor| numbering.blocks[&successor]).collect(),
            });
        }

        if self.wants_variables && function.subprogram().is_some() {
            self.name_variables(function, &numbering, &mut values);
        }

        let required = function.metadata(self.module, "reqd_work_group_size").map(|node| {
            let sizes = node.metadata_operands().into_iter().map(|size| size?.as_unsigned());
            sizes.collect::<Option<_>>().unwrap_or_default()
        });
        let is_amdgpu =
            |name: &[u8]| name.starts_with(b"llvm.amdgcn.") || name.starts_with(b"llvm.r600.");
        let types = std::iter::once(result).chain(function.parameters().map(Value::ty));
        let type_names = match function.intrinsic().is_some_and(is_amdgpu) {
            true => types.map(|ty| ty.print()).collect(),
            false => Vec::new(),
        };
        view::Function {
            type_names,
            symbol: symbol(self.module, *function),
            shared_as: None,
            calling_convention: function.calling_convention(),
            attributes: self.attributes(function),
            intrinsic: function.intrinsic().map(text),
            signature: self.ty(function.value_type()),
            return_type: self.ty(result),
            variadic,
            has_runtime_handle: function.is_kernel()
                && function.metadata(self.module, "associated").is_some(),
            required_work_group_size: required,
            attached: function.operands().map(|value| self.constant(value)).collect(),
            position: self.source.of_function(function),
            argument_count,
            values,
            blocks,
        }
    }

    /// A value that is passed down through inlined calls goes by its outermost name.
    fn name_variables(
        &mut self,
        function: Function<'m>,
        numbering: &Numbering<'m>,
        values: &mut PrimaryMap<ValueId, view::Value>,
    ) {
        for record in function.instructions().flat_map(|each| each.debug_records()) {
            let Some((value, new)) = self.source.variable(record) else { continue };
            let Some(&id) = numbering.values.get(&value) else { continue };
            if values[id].variable.is_none_or(|old| self.source.depth(new) < self.source.depth(old))
            {
                values[id].variable = Some(new);
            }
        }
    }

    fn value(
        &mut self,
        value: Value<'m>,
        opcode: Opcode,
        block: BlockId,
        slots: &mut Slots,
    ) -> view::Value {
        let (ty, name) = (self.ty(value.ty()), value.name());
        let has_result = self.view.types[ty].kind != TypeKind::Void;
        view::Value {
            opcode,
            ty,
            operands: Default::default(),
            block,
            name: text(name).into(),
            slot: slots.take(has_result && name.is_empty()),
            has_result,
            position: None,
            variable: None,
        }
    }

    fn attributes(&self, function: Function<'m>) -> Attributes {
        let keywords = self.keywords.iter().filter(|(_, kind)| function.keyword(*kind).is_some());
        let strings = function.string_attributes().map(|(name, value)| (text(name), text(value)));
        // A string attribute such as `"nounwind"` is not the keyword.
        let strings = strings.filter(|(name, _)| !Attributes::KEYWORDS.contains(&name.as_str()));
        Attributes(
            keywords.map(|&(name, _)| (name.to_owned(), String::new())).chain(strings).collect(),
        )
    }
}
