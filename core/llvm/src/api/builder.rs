//! Makes new instructions.

use wavesmith_ir::view::AddressSpace;

use super::{
    Instruction, Module, Value,
    ffi::{Ref, llvm},
    opcode,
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

    /// An `alloca` like `model`, in the address space that the module's layout names for them.
    pub fn alloca_like(&self, model: Instruction<'m>) -> Value<'m> {
        let model_raw = model.checked(&[opcode::ALLOCA]);
        let count = llvm!(LLVMGetOperand(model_raw, 0));
        let ty = model.allocated_type().raw;
        let alloca = llvm!(LLVMBuildArrayAlloca(self.raw, ty, count, c"stack".as_ptr()));
        let alignment = llvm!(LLVMGetAlignment(model_raw));
        llvm!(LLVMSetAlignment(alloca, alignment));
        Value::new(alloca)
    }

    pub fn address_space_cast(&self, pointer: Value<'m>, space: AddressSpace) -> Value<'m> {
        assert!(pointer.ty().space().is_some());
        let ty = self.module.pointer_type(space).raw;
        Value::new(llvm!(LLVMBuildAddrSpaceCast(self.raw, pointer.raw, ty, c"".as_ptr())))
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}
