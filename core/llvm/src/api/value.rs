//! Values of any kind: constants, metadata operands, and what the other handles have in common.

use std::{marker::PhantomData, ptr::null_mut};

use wavesmith_ir::view::InlineAssembly;

use super::{
    Borrowed, Function, Instruction, Type, TypeShape, Variable, counted,
    ffi::{Ref, llvm},
    list, taken,
};

// The values of `LLVMValueKind` that no supported LLVM has renumbered. For later ones, ask `IsA`.
const BLOCK: i32 = 1;
const FUNCTION: i32 = 5;
const VARIABLE: i32 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'m> {
    pub(super) raw: Ref,
    module: Borrowed<'m>,
}

impl<'m> Value<'m> {
    pub(super) fn new(raw: Ref) -> Self {
        Self { raw, module: PhantomData }
    }

    pub(super) fn optional(raw: Ref) -> Option<Self> {
        (!raw.is_null()).then(|| Self::new(raw))
    }

    pub fn ty(self) -> Type<'m> {
        Type::new(llvm!(LLVMTypeOf(self.raw)))
    }

    pub fn print(self) -> String {
        taken(llvm!(LLVMPrintValueToString(self.raw)))
    }

    /// Valid until the value is renamed.
    pub fn name(self) -> &'m [u8] {
        counted(|length| llvm!(LLVMGetValueName2(self.raw, length)))
    }

    pub fn set_name(self, name: &[u8]) {
        llvm!(LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()));
    }

    pub fn replace_uses_with(self, other: Value<'m>) {
        assert!(self.ty() == other.ty() && self != other);
        llvm!(LLVMReplaceAllUsesWith(self.raw, other.raw));
    }

    pub fn is_used(self) -> bool {
        self.users().next().is_some()
    }

    /// One for each use.
    pub fn users(self) -> impl Iterator<Item = Value<'m>> {
        list(llvm!(LLVMGetFirstUse(self.raw)), |each| llvm!(LLVMGetNextUse(each)))
            .map(|each| Self::new(llvm!(LLVMGetUser(each))))
    }

    /// The operands of an instruction or a constant. Other values have none.
    pub fn operands(self) -> impl DoubleEndedIterator<Item = Value<'m>> + ExactSizeIterator {
        let is_user = self.as_instruction().is_some() || self.is_constant();
        let count = if is_user { llvm!(LLVMGetNumOperands(self.raw)) as u32 } else { 0 };
        (0..count).map(move |index| Self::new(llvm!(LLVMGetOperand(self.raw, index))))
    }

    pub fn operand(self, index: usize) -> Option<Value<'m>> {
        self.operands().nth(index)
    }

    pub fn is_block(self) -> bool {
        llvm!(LLVMGetValueKind(self.raw)) == BLOCK
    }

    pub fn as_function(self) -> Option<Function<'m>> {
        (llvm!(LLVMGetValueKind(self.raw)) == FUNCTION).then(|| Function::new(self.raw))
    }

    pub fn as_variable(self) -> Option<Variable<'m>> {
        (llvm!(LLVMGetValueKind(self.raw)) == VARIABLE).then(|| Variable::new(self.raw))
    }

    pub fn as_instruction(self) -> Option<Instruction<'m>> {
        (!llvm!(LLVMIsAInstruction(self.raw)).is_null()).then(|| Instruction::new(self.raw))
    }

    pub fn is_constant(self) -> bool {
        !llvm!(LLVMIsAConstant(self.raw)).is_null()
    }

    fn is_small_integer(self) -> bool {
        !llvm!(LLVMIsAConstantInt(self.raw)).is_null()
            && matches!(self.ty().shape(), TypeShape::Int(..=64))
    }

    /// An integer constant of at most 64 bits, zero-extended.
    pub fn as_unsigned(self) -> Option<u64> {
        self.is_small_integer().then(|| llvm!(LLVMConstIntGetZExtValue(self.raw)))
    }

    pub fn as_signed(self) -> Option<i64> {
        self.is_small_integer().then(|| llvm!(LLVMConstIntGetSExtValue(self.raw)))
    }

    pub fn is_zero(self) -> bool {
        llvm!(LLVMIsNull(self.raw)) != 0
    }

    /// True of poison too.
    pub fn is_undef(self) -> bool {
        llvm!(LLVMIsUndef(self.raw)) != 0
    }

    pub fn is_poison(self) -> bool {
        llvm!(LLVMIsPoison(self.raw)) != 0
    }

    /// A constant array, structure or vector whose elements are its operands.
    pub fn is_aggregate(self) -> bool {
        !llvm!(LLVMIsAConstantArray(self.raw)).is_null()
            || !llvm!(LLVMIsAConstantStruct(self.raw)).is_null()
            || !llvm!(LLVMIsAConstantVector(self.raw)).is_null()
    }

    /// The [`super::opcode`] of a constant expression.
    pub fn expression_opcode(self) -> Option<i32> {
        (!llvm!(LLVMIsAConstantExpr(self.raw)).is_null())
            .then(|| llvm!(LLVMGetConstOpcode(self.raw)))
    }

    /// The [`super::opcode`] of an instruction or a constant expression.
    pub fn operation(self) -> Option<i32> {
        self.as_instruction().map(Instruction::opcode).or_else(|| self.expression_opcode())
    }

    /// For a `getelementptr`, as an instruction or a constant: the type that it indexes, and
    /// whether it is `inbounds`.
    pub fn gep_source(self) -> Option<(Type<'m>, bool)> {
        (self.operation() == Some(super::opcode::GEP)).then(|| {
            let source = Type::new(llvm!(LLVMGetGEPSourceElementType(self.raw)));
            (source, llvm!(LLVMIsInBounds(self.raw)) != 0)
        })
    }

    pub fn as_assembly(self) -> Option<InlineAssembly> {
        let raw = Self::optional(llvm!(LLVMIsAInlineAsm(self.raw)))?.raw;
        let text = counted(|length| llvm!(LLVMGetInlineAsmAsmString(raw, length)));
        let constraints = counted(|length| llvm!(LLVMGetInlineAsmConstraintString(raw, length)));
        Some(InlineAssembly {
            text: String::from_utf8_lossy(text).into_owned(),
            constraints: String::from_utf8_lossy(constraints).into_owned(),
            side_effects: llvm!(LLVMGetInlineAsmHasSideEffects(raw)) != 0,
        })
    }

    pub fn as_metadata_string(self) -> Option<&'m [u8]> {
        (!llvm!(LLVMIsAMDString(self.raw)).is_null())
            .then(|| counted(|length| llvm!(LLVMGetMDString(self.raw, length))))
    }

    /// The operands of a metadata node, or the one value that a metadata value wraps.
    pub fn metadata_operands(self) -> Vec<Option<Value<'m>>> {
        if llvm!(LLVMIsAMDNode(self.raw)).is_null() {
            return Vec::new();
        }
        let mut operands = vec![null_mut(); llvm!(LLVMGetMDNodeNumOperands(self.raw)) as usize];
        llvm!(LLVMGetMDNodeOperands(self.raw, operands.as_mut_ptr()));
        operands.into_iter().map(Self::optional).collect()
    }
}
