//! Makes new instructions.

use wavesmith_ir::view::AddressSpace;

use super::{
    AttributeKind, Block, Function, Instruction, Module, Type, TypeShape, Value,
    ffi::{Ref, llvm},
    opcode,
    symbol::FUNCTION_INDEX,
};

pub struct Builder<'m> {
    pub(super) raw: Ref,
    pub(super) module: &'m Module,
}

impl<'m> Builder<'m> {
    /// New instructions go before `instruction`, and take its source position.
    pub fn before(module: &'m Module, instruction: Instruction<'m>) -> Self {
        let raw = llvm!(LLVMCreateBuilderInContext(module.context.raw));
        llvm!(LLVMPositionBuilderBefore(raw, instruction.raw));
        Self { raw, module }
    }

    /// New instructions take the source position of `model` instead.
    pub fn located_at(self, model: Instruction<'m>) -> Self {
        let position = llvm!(LLVMInstructionGetDebugLoc(model.raw));
        llvm!(LLVMSetCurrentDebugLocation2(self.raw, position));
        self
    }

    /// An `alloca` like `model`, in the address space that the module's layout names for them.
    pub fn alloca_like(&self, model: Instruction<'m>) -> Value<'m> {
        let model_raw = model.checked(&[opcode::ALLOCA]);
        let count = llvm!(LLVMGetOperand(model_raw, 0));
        let ty = model.allocated_type().raw;
        let alloca = llvm!(LLVMBuildArrayAlloca(self.raw, ty, count, c"stack".as_ptr()));
        let alignment = model.allocated_alignment();
        llvm!(LLVMSetAlignment(alloca, alignment));
        Value::new(alloca)
    }

    /// Takes a vector of pointers too. A pointer that is in `space` already is returned as it is.
    pub fn address_space_cast(&self, pointer: Value<'m>, space: AddressSpace) -> Value<'m> {
        let ty = self.module.moved_type(pointer.ty(), space).raw;
        Value::new(llvm!(LLVMBuildAddrSpaceCast(self.raw, pointer.raw, ty, c"".as_ptr())))
    }

    /// The `getelementptr` of `model`, an instruction or a constant, on another base.
    pub fn gep_like(&self, model: Value<'m>, base: Value<'m>) -> Value<'m> {
        let (source, in_bounds) = model.gep_source().expect("the model is a getelementptr");
        let space = base.ty().element_space().expect("the base is a pointer");
        // Out of bounds, arithmetic that did not wrap in 64 bits may wrap in 32.
        let keeps_flags = in_bounds || space.is_global_memory();
        let flags = if keeps_flags { llvm!(LLVMGEPGetNoWrapFlags(model.raw)) } else { 0 };
        let indices: Vec<_> = model.operands().skip(1).map(|index| index.raw).collect();
        Value::new(llvm!(LLVMBuildGEPWithNoWrapFlags(
            self.raw,
            source.raw,
            base.raw,
            indices.as_ptr(),
            indices.len() as u32,
            c"".as_ptr(),
            flags,
        )))
    }

    /// The `select` of `model`, between other values.
    pub fn select_like(&self, model: Instruction<'m>, yes: Value<'m>, no: Value<'m>) -> Value<'m> {
        assert!(yes.ty() == no.ty());
        let condition = llvm!(LLVMGetOperand(model.checked(&[opcode::SELECT]), 0));
        let select = llvm!(LLVMBuildSelect(self.raw, condition, yes.raw, no.raw, c"".as_ptr()));
        let select = Value::new(select);
        if let Some(select) = select.as_instruction() {
            select.copy_metadata(self.module, model);
        }
        select
    }

    /// A structure or an array with one member replaced.
    pub fn with_member(&self, whole: Value<'m>, index: u32, member: Value<'m>) -> Value<'m> {
        Value::new(llvm!(LLVMBuildInsertValue(
            self.raw,
            whole.raw,
            member.raw,
            index,
            c"".as_ptr()
        )))
    }

    /// It has no incoming values yet.
    pub fn phi(&self, ty: Type<'m>) -> Instruction<'m> {
        Instruction::new(llvm!(LLVMBuildPhi(self.raw, ty.raw, c"".as_ptr())))
    }

    /// `predicate` is a value of `LLVMIntPredicate`.
    pub fn compare(&self, predicate: i32, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        assert!(left.ty() == right.ty());
        Value::new(llvm!(LLVMBuildICmp(self.raw, predicate, left.raw, right.raw, c"".as_ptr())))
    }

    /// Cuts an integer, or each of a vector's, to `bits`.
    pub fn truncate(&self, value: Value<'m>, bits: u32) -> Value<'m> {
        let ty = value.ty().with_element(self.module.int_type(bits));
        Value::new(llvm!(LLVMBuildTrunc(self.raw, value.raw, ty.raw, c"".as_ptr())))
    }

    /// A call with the attributes, flags and metadata of `model`, which has as many arguments.
    pub fn call_like(
        &self,
        model: Instruction<'m>,
        callee: Function<'m>,
        arguments: &[Value<'m>],
    ) -> Value<'m> {
        let old = model.checked(&[opcode::CALL]);
        let raws: Vec<_> = arguments.iter().map(|argument| argument.raw).collect();
        let (ty, count) = (callee.value_type().raw, raws.len() as u32);
        let call =
            llvm!(LLVMBuildCall2(self.raw, ty, callee.raw, raws.as_ptr(), count, c"".as_ptr()));
        for index in (0..=count).chain([FUNCTION_INDEX]) {
            let mut found = vec![
                std::ptr::null_mut();
                llvm!(LLVMGetCallSiteAttributeCount(old, index)) as usize
            ];
            llvm!(LLVMGetCallSiteAttributes(old, index, found.as_mut_ptr()));
            for attribute in found {
                llvm!(LLVMAddCallSiteAttribute(call, index, attribute));
            }
        }
        // These take null for 0, and 0 is a valid LDS or private address.
        let values = std::iter::once(Value::new(call)).chain(arguments.iter().copied());
        for (value, index) in values.zip(0..) {
            let space = value.ty().element_space();
            if space.is_some_and(|space| space != AddressSpace::FLAT && !space.is_global_memory()) {
                let names = ["nonnull", "dereferenceable_or_null"];
                for kind in names.into_iter().filter_map(AttributeKind::named) {
                    llvm!(LLVMRemoveCallSiteEnumAttribute(call, index, kind.0));
                }
            }
        }
        let tail = llvm!(LLVMGetTailCallKind(old));
        llvm!(LLVMSetTailCallKind(call, tail));
        if llvm!(LLVMCanValueUseFastMathFlags(old)) != 0 && model.ty() == Value::new(call).ty() {
            let flags = llvm!(LLVMGetFastMathFlags(old));
            llvm!(LLVMSetFastMathFlags(call, flags));
        }
        Instruction::new(call).copy_metadata(self.module, model);
        Value::new(call)
    }
}

impl Module {
    /// The type of a pointer, or of a vector of pointers, in another address space.
    pub fn moved_type<'m>(&'m self, ty: Type<'m>, space: AddressSpace) -> Type<'m> {
        assert!(ty.element_space().is_some());
        ty.with_element(self.pointer_type(space))
    }

    /// Declares an intrinsic, if this LLVM has it. `overloads` must be those that it takes.
    pub fn declare_intrinsic(&self, name: &[u8], overloads: &[Type<'_>]) -> Option<Function<'_>> {
        let id = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        let types: Vec<_> = overloads.iter().map(|ty| ty.raw).collect();
        (id != 0).then(|| {
            Function::new(llvm!(LLVMGetIntrinsicDeclaration(
                self.raw,
                id,
                types.as_ptr(),
                types.len()
            )))
        })
    }
}

impl<'m> Type<'m> {
    /// The address space of a pointer, or of a vector's pointers.
    pub fn element_space(self) -> Option<AddressSpace> {
        match self.shape() {
            TypeShape::Vector(element, _) => element.space(),
            _ => self.space(),
        }
    }

    /// `element`, or a vector of it if this is a vector.
    pub fn with_element(self, element: Self) -> Self {
        match self.shape() {
            TypeShape::Vector(_, length) => element.vector(length),
            _ => element,
        }
    }

    pub fn poison(self) -> Value<'m> {
        Value::new(llvm!(LLVMGetPoison(self.raw)))
    }

    /// The null of this pointer type.
    pub fn null(self) -> Value<'m> {
        assert!(self.element_space().is_some());
        Value::new(llvm!(LLVMConstNull(self.raw)))
    }
}

impl<'m> Block<'m> {
    pub fn terminator(self) -> Instruction<'m> {
        Instruction::new(llvm!(LLVMGetBasicBlockTerminator(self.raw)))
    }

    /// One for each edge.
    pub fn predecessors(self) -> impl Iterator<Item = Self> {
        self.value().users().filter_map(Value::as_instruction).map(Instruction::block)
    }
}

impl<'m> Instruction<'m> {
    pub fn block(self) -> Block<'m> {
        Block::new(llvm!(LLVMGetInstructionParent(self.raw)))
    }

    /// The next instruction of its block.
    pub fn following(self) -> Option<Self> {
        Value::optional(llvm!(LLVMGetNextInstruction(self.raw)))?.as_instruction()
    }

    pub fn set_operand(self, index: usize, value: Value<'m>) {
        assert!(index < self.operands().len());
        llvm!(LLVMSetOperand(self.raw, index as u32, value.raw));
    }

    /// Wherever it has `old` as an operand.
    pub fn replace_operand(self, old: Value<'m>, new: Value<'m>) {
        let places = (0..self.operands().len()).filter(|&index| self.operand(index) == Some(old));
        places.for_each(|index| self.set_operand(index, new));
    }

    pub fn add_incoming(self, value: Value<'m>, block: Block<'m>) {
        assert!(value.ty() == self.ty());
        let phi = self.checked(&[opcode::PHI]);
        llvm!(LLVMAddIncoming(phi, &raw const value.raw, &raw const block.raw, 1));
    }

    fn copy_metadata(self, module: &'m Module, model: Self) {
        let mut count = 0;
        let entries =
            llvm!(LLVMInstructionGetAllMetadataOtherThanDebugLoc(model.raw, &raw mut count));
        for index in 0..count as u32 {
            let kind = llvm!(LLVMValueMetadataEntriesGetKind(entries, index));
            let node = llvm!(LLVMValueMetadataEntriesGetMetadata(entries, index));
            let node = llvm!(LLVMMetadataAsValue(module.context.raw, node));
            llvm!(LLVMSetMetadata(self.raw, kind, node));
        }
        llvm!(LLVMDisposeValueMetadataEntries(entries));
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}
