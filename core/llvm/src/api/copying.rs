//! Makes new functions and instructions after the model of others.

use std::ptr::null_mut;

use rustc_hash::FxHashMap;

use super::{
    Block, Builder, Function, Instruction, Module, Type, Value,
    ffi::{Ref, llvm},
    opcode,
    symbol::FUNCTION_INDEX,
};

impl Module {
    /// A module with nothing in it, for the same target and in the same context.
    pub fn empty_like(&self) -> Self {
        let raw = llvm!(LLVMModuleCreateWithNameInContext(c"".as_ptr(), self.context.raw));
        let mut empty = Self { raw, context: self.context.clone() };
        empty.set_triple(&self.triple());
        empty.set_layout(&self.layout_text());
        empty
    }

    /// Its function of `model`'s name, which is declared like `model` if there is none.
    pub fn declare_like(&self, model: Function<'_>) -> Function<'_> {
        self.function(model.name()).unwrap_or_else(|| {
            let function = self.add_function(model.value_type().raw, model);
            function.set_name(model.name());
            function
        })
    }

    /// An unnamed function with the calling convention and function attributes of `model`.
    fn add_function(&self, ty: Ref, model: Function<'_>) -> Function<'_> {
        let function = Function::new(llvm!(LLVMAddFunction(self.raw, c"".as_ptr(), ty)));
        llvm!(LLVMSetFunctionCallConv(function.raw, model.calling_convention().0));
        copy_attributes(model, function, FUNCTION_INDEX);
        function
    }

    /// An unnamed copy of one of its functions, without debug information, which only one function
    /// can have.
    pub fn copy_function<'m>(&'m self, model: Function<'m>) -> Function<'m> {
        let copy = self.add_function(model.value_type().raw, model);
        (0..=model.parameters().count() as u32).for_each(|at| copy_attributes(model, copy, at));
        let alignment = llvm!(LLVMGetAlignment(model.raw));
        llvm!(LLVMSetAlignment(copy.raw, alignment));
        let (mut count, debug) = (0, self.context.metadata_kind("dbg"));
        let entries = llvm!(LLVMGlobalCopyAllMetadata(model.raw, &raw mut count));
        for index in 0..count as u32 {
            let kind = llvm!(LLVMValueMetadataEntriesGetKind(entries, index));
            let node = llvm!(LLVMValueMetadataEntriesGetMetadata(entries, index));
            if kind != debug {
                llvm!(LLVMGlobalSetMetadata(copy.raw, kind, node));
            }
        }
        llvm!(LLVMDisposeValueMetadataEntries(entries));

        let mut values: FxHashMap<_, _> = model.parameters().zip(copy.parameters()).collect();
        let mut blocks = FxHashMap::default();
        for block in model.blocks() {
            let (new, builder) = Builder::in_new_block(self, copy);
            blocks.insert(block, new);
            values.insert(block.value(), new.value());
            for old in block.instructions() {
                // The blocks of a phi cannot be changed, so it starts empty.
                let is_phi = old.opcode() == opcode::PHI;
                values
                    .insert(*old, *if is_phi { builder.phi(old.ty()) } else { builder.copy(old) });
            }
        }
        for (old, new) in model.instructions().zip(copy.instructions()) {
            let operands = old.operands().map(|each| values.get(&each).copied().unwrap_or(each));
            if old.opcode() == opcode::PHI {
                let incoming = operands.zip(old.incoming_blocks());
                incoming.for_each(|(value, block)| new.add_incoming(value, blocks[&block]));
            } else {
                operands.enumerate().for_each(|(index, value)| new.set_operand(index, value));
            }
        }
        copy
    }

    /// Adds a function that does nothing but `model`, an instruction of another module of this
    /// context. The operands that `is_fixed` picks stay as they are, and the others become
    /// parameters.
    pub fn isolate<'m>(&'m self, model: Instruction<'m>, is_fixed: impl Fn(Value<'m>) -> bool) {
        let callee = model.callee();
        let is_callee = |index: usize| callee.is_some() && index + 1 == model.operands().len();
        let open: Vec<_> = (model.operands().enumerate())
            .filter(|&(index, operand)| !is_callee(index) && !is_fixed(operand))
            .collect();
        let result = self.pointer_type(wavesmith_ir::view::AddressSpace::GLOBAL);
        let types = open.iter().map(|(_, operand)| operand.ty()).chain([result]);
        let function = self.add_stub(model.function(), types);
        let builder = Builder::before(self, function.instructions().next().expect("it returns"));
        let (copy, mut parameters) = (builder.copy(model), function.parameters());
        for (&(index, _), parameter) in open.iter().zip(&mut parameters) {
            copy.set_operand(index, parameter);
        }
        if let Some(callee) = callee {
            copy.set_operand(model.operands().len() - 1, self.declare_like(callee).value());
        }
        if let Some(result) = parameters.next().filter(|_| model.is_used() && model.ty().is_sized())
        {
            llvm!(LLVMBuildStore(builder.raw, copy.raw, result.raw));
        }
    }

    /// Adds a function that only returns, with the calling convention and attributes of `model`.
    pub fn add_stub<'m>(
        &'m self,
        model: Function<'_>,
        parameters: impl IntoIterator<Item = Type<'m>>,
    ) -> Function<'m> {
        let mut types: Vec<_> = parameters.into_iter().map(|ty| ty.raw).collect();
        let void = llvm!(LLVMVoidTypeInContext(self.context.raw));
        let ty = llvm!(LLVMFunctionType(void, types.as_mut_ptr(), types.len() as u32, 0));
        let function = self.add_function(ty, model);
        function.set_name(b"alone");
        let (_, builder) = Builder::in_new_block(self, function);
        llvm!(LLVMBuildRetVoid(builder.raw));
        function
    }
}

fn copy_attributes(from: Function<'_>, to: Function<'_>, index: u32) {
    let mut attributes =
        vec![null_mut(); llvm!(LLVMGetAttributeCountAtIndex(from.raw, index)) as usize];
    llvm!(LLVMGetAttributesAtIndex(from.raw, index, attributes.as_mut_ptr()));
    attributes.into_iter().for_each(|each| llvm!(LLVMAddAttributeAtIndex(to.raw, index, each)));
}

impl<'m> Builder<'m> {
    pub fn in_new_block(module: &'m Module, function: Function<'m>) -> (Block<'m>, Self) {
        let context = module.context.raw;
        let block = llvm!(LLVMAppendBasicBlockInContext(context, function.raw, c"".as_ptr()));
        let raw = llvm!(LLVMCreateBuilderInContext(context));
        llvm!(LLVMPositionBuilderAtEnd(raw, block));
        (Block::new(block), Self { raw, module })
    }

    /// `model` again, on the same operands, and with this builder's source position.
    pub fn copy(&self, model: Instruction<'_>) -> Instruction<'m> {
        let copy = llvm!(LLVMInstructionClone(model.raw));
        llvm!(LLVMInstructionSetDebugLoc(copy, null_mut()));
        llvm!(LLVMSetMetadata(copy, self.module.context.metadata_kind("DIAssignID"), null_mut()));
        llvm!(LLVMInsertIntoBuilderWithName(self.raw, copy, c"".as_ptr()));
        Instruction::new(copy)
    }

    /// Inserts the body of `model`, a function of one block in another module of this context, but
    /// for its terminator. Returns the last instruction. What it calls is declared here too.
    pub fn splice(&self, model: Function<'_>, arguments: &[Value<'m>]) -> Option<Value<'m>> {
        let parameters = model.parameters().map(|each| each.raw);
        let mut values: FxHashMap<_, _> = parameters.zip(arguments.iter().copied()).collect();
        let mut last = None;
        for old in model.instructions().filter(|each| !each.is_terminator()) {
            let new = self.copy(old);
            new.set_name(old.name());
            for (index, operand) in old.operands().enumerate() {
                let callee =
                    operand.as_function().map(|each| self.module.declare_like(each).value());
                if let Some(value) = callee.or_else(|| values.get(&operand.raw).copied()) {
                    assert!(value.ty().raw == operand.ty().raw);
                    new.set_operand(index, value);
                }
            }
            values.insert(old.raw, *new);
            last = Some(*new);
        }
        last
    }
}
