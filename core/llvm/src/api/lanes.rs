//! Makes the instructions and blocks that the repairs of uniformity are built from.

use super::{
    AttributeKind, Block, Builder, Function, Instruction, Module, Type, Value, ffi::llvm, opcode,
    symbol::FUNCTION_INDEX,
};

const ENTRY: &[u8] = b"llvm.experimental.convergence.entry";
const ANCHOR: &[u8] = b"llvm.experimental.convergence.anchor";

impl<'m> Builder<'m> {
    pub fn at_end_of(module: &'m Module, block: Block<'m>) -> Self {
        let raw = llvm!(LLVMCreateBuilderInContext(module.context.raw));
        llvm!(LLVMPositionBuilderAtEnd(raw, block.raw));
        Self { raw, module }
    }

    /// `asm "", "=v,0"`. It is convergent, or has a side effect, so that it stays in its cycle.
    pub fn vector_copy(&self, value: Value<'m>) -> Value<'m> {
        const CONSTRAINTS: &str = "=v,0";
        let has_tokens = self.has_tokens();
        let ty = value.ty().raw;
        let signature = llvm!(LLVMFunctionType(ty, &raw const ty, 1, 0));
        let (empty, constraints) = (c"".as_ptr(), CONSTRAINTS.as_ptr().cast());
        let assembly = llvm!(LLVMGetInlineAsm(
            signature,
            empty,
            0,
            constraints,
            CONSTRAINTS.len(),
            i32::from(has_tokens),
            0,
            0,
            0
        ));
        let call =
            llvm!(LLVMBuildCall2(self.raw, signature, assembly, &raw const value.raw, 1, empty));
        // `memory` with the value 0 is `memory(none)`.
        let names: &[_] = if has_tokens {
            &["nounwind"]
        } else {
            &["convergent", "memory", "nounwind", "willreturn"]
        };
        for kind in names.iter().copied().filter_map(AttributeKind::named) {
            let attribute = llvm!(LLVMCreateEnumAttribute(self.module.context.raw, kind.0, 0));
            llvm!(LLVMAddCallSiteAttribute(call, FUNCTION_INDEX, attribute));
        }
        Value::new(call)
    }

    /// A function with convergence tokens may have no convergent call without one.
    fn has_tokens(&self) -> bool {
        let block = llvm!(LLVMGetInsertBlock(self.raw));
        let function = Function::new(llvm!(LLVMGetBasicBlockParent(block)));
        let sources = [ENTRY, ANCHOR].into_iter().filter_map(|name| self.module.function(name));
        let mut calls = sources.flat_map(|source| source.users()).filter_map(Value::as_instruction);
        calls.any(|call| call.function() == function)
    }

    /// Calls a convergent function of one argument, with the lanes that are active here.
    pub fn apply_convergent(&self, callee: Function<'m>, argument: Value<'m>) -> Value<'m> {
        const TAG: &str = "convergencectrl";
        if !self.has_tokens() {
            return self.apply(callee, argument);
        }
        assert!(callee.parameters().map(Value::ty).eq([argument.ty()]));
        let anchor = self.module.declare_intrinsic(ANCHOR, &[]).expect("LLVM has anchors");
        let (ty, empty) = (anchor.value_type().raw, c"".as_ptr());
        let token = llvm!(LLVMBuildCall2(self.raw, ty, anchor.raw, std::ptr::null(), 0, empty));
        let bundle =
            llvm!(LLVMCreateOperandBundle(TAG.as_ptr().cast(), TAG.len(), &raw const token, 1));
        let call = llvm!(LLVMBuildCallWithOperandBundles(
            self.raw,
            callee.value_type().raw,
            callee.raw,
            &raw const argument.raw,
            1,
            &raw const bundle,
            1,
            empty
        ));
        llvm!(LLVMDisposeOperandBundle(bundle));
        Value::new(call)
    }

    /// Calls a function of one argument.
    pub fn apply(&self, callee: Function<'m>, argument: Value<'m>) -> Value<'m> {
        assert!(callee.parameters().map(Value::ty).eq([argument.ty()]));
        let (ty, arguments) = (callee.value_type().raw, &raw const argument.raw);
        Value::new(llvm!(LLVMBuildCall2(self.raw, ty, callee.raw, arguments, 1, c"".as_ptr())))
    }

    /// `opcode` is a value of `LLVMOpcode`. A value that has the type already is returned as it is.
    pub fn cast(&self, opcode: i32, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        Value::new(llvm!(LLVMBuildCast(self.raw, opcode, value.raw, ty.raw, c"".as_ptr())))
    }

    /// `opcode` is a value of `LLVMOpcode`.
    pub fn binary(&self, opcode: i32, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        assert!(left.ty() == right.ty());
        Value::new(llvm!(LLVMBuildBinOp(self.raw, opcode, left.raw, right.raw, c"".as_ptr())))
    }

    pub fn choose(&self, condition: Value<'m>, yes: Value<'m>, no: Value<'m>) -> Value<'m> {
        assert!(yes.ty() == no.ty());
        Value::new(llvm!(LLVMBuildSelect(self.raw, condition.raw, yes.raw, no.raw, c"".as_ptr())))
    }

    pub fn jump(&self, target: Block<'m>) {
        llvm!(LLVMBuildBr(self.raw, target.raw));
    }

    pub fn branch(&self, condition: Value<'m>, yes: Block<'m>, no: Block<'m>) {
        llvm!(LLVMBuildCondBr(self.raw, condition.raw, yes.raw, no.raw));
    }
}

impl<'m> Type<'m> {
    pub fn zero(self) -> Value<'m> {
        assert!(self.is_sized());
        Value::new(llvm!(LLVMConstNull(self.raw)))
    }
}

impl<'m> Block<'m> {
    /// A new, empty block just before this one.
    pub fn insert_before(self, module: &'m Module) -> Self {
        Self::new(llvm!(LLVMInsertBasicBlockInContext(module.context.raw, self.raw, c"".as_ptr())))
    }

    /// Moves what comes before `first` to a new block, which has no terminator yet, and leads every
    /// branch there. The terminator stays, so the phis of its successors are still right.
    pub fn split_before(self, module: &'m Module, first: Instruction<'m>) -> Self {
        let is_entry = first.function().blocks().next() == Some(self);
        let head = self.insert_before(module);
        let label = |block: Self| Value::new(llvm!(LLVMBasicBlockAsValue(block.raw)));
        let branches: Vec<_> = label(self).users().filter_map(Value::as_instruction).collect();
        for branch in branches {
            let labels: Vec<_> = branch.operands().collect();
            for index in (0..labels.len()).filter(|&index| labels[index] == label(self)) {
                branch.set_operand(index, label(head));
            }
        }
        // An alloca is static only in the entry block.
        let is_static = |each: &Instruction<'m>| {
            is_entry && each.opcode() == opcode::ALLOCA && each.operands().all(Value::is_constant)
        };
        let before = self.instructions().take_while(|&each| each != first);
        let after = self.instructions().skip_while(|&each| each != first).filter(is_static);
        Builder::at_end_of(module, head).jump(self);
        let end = head.terminator();
        for each in before.chain(after).collect::<Vec<_>>() {
            each.move_before(module, end);
        }
        end.erase();
        head
    }
}
