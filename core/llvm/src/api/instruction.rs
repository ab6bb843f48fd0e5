//! Blocks and instructions.

use std::{marker::PhantomData, ops::Deref};

use wavesmith_ir::view::CallingConvention;

use super::{
    AttributeKind, Borrowed, Builder, Function, Module, Type, TypeShape, Value, c_string,
    ffi::{Ref, llvm},
    list,
    symbol::{FUNCTION_INDEX, keyword_value, subclass},
};

/// Values of `LLVMOpcode`.
pub mod opcode {
    pub const RET: i32 = 1;
    pub const SWITCH: i32 = 3;
    pub const INDIRECT_BR: i32 = 4;
    pub const INVOKE: i32 = 5;
    pub const UNREACHABLE: i32 = 7;
    pub const ADD: i32 = 8;
    pub const FADD: i32 = 9;
    pub const SUB: i32 = 10;
    pub const FSUB: i32 = 11;
    pub const MUL: i32 = 12;
    pub const FMUL: i32 = 13;
    pub const UDIV: i32 = 14;
    pub const SDIV: i32 = 15;
    pub const FDIV: i32 = 16;
    pub const UREM: i32 = 17;
    pub const SREM: i32 = 18;
    pub const SHL: i32 = 20;
    pub const LSHR: i32 = 21;
    pub const ASHR: i32 = 22;
    pub const AND: i32 = 23;
    pub const OR: i32 = 24;
    pub const XOR: i32 = 25;
    pub const ALLOCA: i32 = 26;
    pub const LOAD: i32 = 27;
    pub const STORE: i32 = 28;
    pub const GEP: i32 = 29;
    pub const TRUNC: i32 = 30;
    pub const ZEXT: i32 = 31;
    pub const SEXT: i32 = 32;
    pub const FP_TO_UI: i32 = 33;
    pub const FP_TO_SI: i32 = 34;
    pub const UI_TO_FP: i32 = 35;
    pub const SI_TO_FP: i32 = 36;
    pub const FP_TRUNC: i32 = 37;
    pub const FP_EXT: i32 = 38;
    pub const PTR_TO_INT: i32 = 39;
    pub const INT_TO_PTR: i32 = 40;
    pub const BITCAST: i32 = 41;
    pub const ICMP: i32 = 42;
    pub const FCMP: i32 = 43;
    pub const PHI: i32 = 44;
    pub const CALL: i32 = 45;
    pub const SELECT: i32 = 46;
    pub const EXTRACT_ELEMENT: i32 = 50;
    pub const INSERT_ELEMENT: i32 = 51;
    pub const SHUFFLE_VECTOR: i32 = 52;
    pub const EXTRACT_VALUE: i32 = 53;
    pub const INSERT_VALUE: i32 = 54;
    pub const FENCE: i32 = 55;
    pub const CMPXCHG: i32 = 56;
    pub const ATOMIC_RMW: i32 = 57;
    pub const ADDRSPACECAST: i32 = 60;
    pub const FNEG: i32 = 66;
    pub const CALLBR: i32 = 67;
    pub const FREEZE: i32 = 68;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block<'m> {
    pub(super) raw: Ref,
    module: Borrowed<'m>,
}

impl<'m> Block<'m> {
    pub(super) fn new(raw: Ref) -> Self {
        Self { raw, module: PhantomData }
    }

    pub fn name(self) -> &'m [u8] {
        Value::new(llvm!(LLVMBasicBlockAsValue(self.raw))).name()
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        list(llvm!(LLVMGetFirstInstruction(self.raw)), |each| llvm!(LLVMGetNextInstruction(each)))
            .map(Instruction::new)
    }
}

subclass!(
    /// Its methods that suit only some opcodes panic on the others.
    Instruction of Value
);

impl<'m> Instruction<'m> {
    pub fn opcode(self) -> i32 {
        llvm!(LLVMGetInstructionOpcode(self.raw))
    }

    /// Its address, once it is known to have one of `opcodes`.
    pub(super) fn checked(self, opcodes: &[i32]) -> Ref {
        assert!(opcodes.contains(&self.opcode()));
        self.raw
    }

    pub fn function(self) -> Function<'m> {
        let block = llvm!(LLVMGetInstructionParent(self.raw));
        Function::new(llvm!(LLVMGetBasicBlockParent(block)))
    }

    /// Deletes it. Nothing may use it any more.
    pub fn erase(self) {
        assert!(!self.is_used());
        llvm!(LLVMInstructionEraseFromParent(self.raw));
    }

    /// It keeps its name and its source position.
    pub fn move_before(self, module: &'m Module, other: Self) {
        assert!(self != other);
        let name = c_string(&String::from_utf8_lossy(self.name()));
        let position = llvm!(LLVMInstructionGetDebugLoc(self.raw));
        let builder = Builder::before(module, other);
        llvm!(LLVMInstructionRemoveFromParent(self.raw));
        llvm!(LLVMInsertIntoBuilderWithName(builder.raw, self.raw, name.as_ptr()));
        llvm!(LLVMInstructionSetDebugLoc(self.raw, position));
    }

    /// Gives an `fadd`, `fsub` or `fmul` the `contract` flag, and leaves anything else as it is.
    pub fn allow_contraction(self) {
        const ALLOW_CONTRACT: u32 = 1 << 5;
        if matches!(self.opcode(), opcode::FADD | opcode::FSUB | opcode::FMUL) {
            let flags = llvm!(LLVMGetFastMathFlags(self.raw));
            llvm!(LLVMSetFastMathFlags(self.raw, flags | ALLOW_CONTRACT));
        }
    }

    pub fn is_terminator(self) -> bool {
        !llvm!(LLVMIsATerminatorInst(self.raw)).is_null()
    }

    /// Empty unless it is a terminator.
    pub fn successors(self) -> impl Iterator<Item = Block<'m>> {
        let count = if self.is_terminator() { llvm!(LLVMGetNumSuccessors(self.raw)) } else { 0 };
        (0..count).map(move |index| Block::new(llvm!(LLVMGetSuccessor(self.raw, index))))
    }

    pub fn switch_cases(self) -> impl Iterator<Item = Value<'m>> {
        let raw = self.checked(&[opcode::SWITCH]);
        (1..llvm!(LLVMGetNumSuccessors(raw)))
            .map(move |index| Value::new(llvm!(LLVMGetSwitchCaseValue(raw, index))))
    }

    pub fn incoming_blocks(self) -> impl Iterator<Item = Block<'m>> {
        let raw = self.checked(&[opcode::PHI]);
        (0..self.operands().len() as u32)
            .map(move |index| Block::new(llvm!(LLVMGetIncomingBlock(raw, index))))
    }

    /// A value of `LLVMIntPredicate`.
    pub fn predicate(self) -> i32 {
        llvm!(LLVMGetICmpPredicate(self.checked(&[opcode::ICMP])))
    }

    /// Whether it is an `icmp` other than `eq` and `ne`.
    pub fn compares_order(self) -> bool {
        const EQUAL: i32 = 32;
        const UNEQUAL: i32 = 33;
        self.opcode() == opcode::ICMP && !matches!(self.predicate(), EQUAL | UNEQUAL)
    }

    /// A value of `LLVMAtomicRMWBinOp`.
    pub fn atomic_operation(self) -> i32 {
        llvm!(LLVMGetAtomicRMWBinOp(self.checked(&[opcode::ATOMIC_RMW])))
    }

    pub fn allocated_type(self) -> Type<'m> {
        Type::new(llvm!(LLVMGetAllocatedType(self.checked(&[opcode::ALLOCA]))))
    }

    pub fn allocated_alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.checked(&[opcode::ALLOCA])))
    }

    pub fn indices(self) -> Box<[u32]> {
        let raw = self.checked(&[opcode::EXTRACT_VALUE, opcode::INSERT_VALUE]);
        let (start, count) = (llvm!(LLVMGetIndices(raw)), llvm!(LLVMGetNumIndices(raw)));
        // SAFETY: these instructions have at least one index, and `count` of them start there.
        unsafe { std::slice::from_raw_parts(start, count as usize) }.into()
    }

    /// Which of its operands' elements a `shufflevector` puts at `index`. `None` for poison.
    pub fn shuffled_element(self, index: u32) -> Option<u32> {
        let TypeShape::Vector(_, length) = self.ty().shape() else { return None };
        let raw = self.checked(&[opcode::SHUFFLE_VECTOR]);
        (index < length).then(|| llvm!(LLVMGetMaskValue(raw, index)))?.try_into().ok()
    }

    /// Whether it is a copy of memory, from its second operand to its first.
    pub fn copies(self) -> bool {
        matches!(self.intrinsic(), Some("llvm.memcpy" | "llvm.memcpy.inline" | "llvm.memmove"))
    }

    pub fn is_call(self) -> bool {
        matches!(self.opcode(), opcode::CALL | opcode::INVOKE | opcode::CALLBR)
    }

    pub(super) fn call(self) -> Ref {
        self.checked(&[opcode::CALL, opcode::INVOKE, opcode::CALLBR])
    }

    /// The function that it calls by name, if it is such a call.
    pub fn callee(self) -> Option<Function<'m>> {
        self.is_call().then(|| self.operands().next_back()?.as_function())?
    }

    pub fn argument_count(self) -> u32 {
        llvm!(LLVMGetNumArgOperands(self.call()))
    }

    pub fn calling_convention(self) -> CallingConvention {
        CallingConvention(llvm!(LLVMGetInstructionCallConv(self.call())))
    }

    pub fn set_calling_convention(self, convention: CallingConvention) {
        llvm!(LLVMSetInstructionCallConv(self.call(), convention.0));
    }

    pub fn called_type(self) -> Type<'m> {
        Type::new(llvm!(LLVMGetCalledFunctionType(self.call())))
    }

    pub fn has_bundles(self) -> bool {
        llvm!(LLVMGetNumOperandBundles(self.call())) > 0
    }

    /// Whether it is marked `tail` or `musttail`.
    pub fn is_tail(self) -> bool {
        self.opcode() == opcode::CALL && matches!(llvm!(LLVMGetTailCallKind(self.raw)), 1 | 2)
    }

    pub fn is_must_tail(self) -> bool {
        self.opcode() == opcode::CALL && llvm!(LLVMGetTailCallKind(self.raw)) == 2
    }

    /// Gives the call itself a keyword attribute that takes no number.
    pub fn set_keyword(self, module: &'m Module, name: &str) {
        let kind = AttributeKind::named(name).expect("every LLVM has the keyword");
        let attribute = llvm!(LLVMCreateEnumAttribute(module.context.raw, kind.0, 0));
        llvm!(LLVMAddCallSiteAttribute(self.call(), FUNCTION_INDEX, attribute));
    }

    /// Removes an attribute from the call itself.
    pub fn remove_attribute(self, name: &str) {
        let (call, key, size) = (self.call(), name.as_ptr().cast(), name.len() as u32);
        match AttributeKind::named(name) {
            Some(kind) => llvm!(LLVMRemoveCallSiteEnumAttribute(call, FUNCTION_INDEX, kind.0)),
            None => llvm!(LLVMRemoveCallSiteStringAttribute(call, FUNCTION_INDEX, key, size)),
        }
    }

    /// A keyword attribute of the call itself.
    pub fn keyword(self, kind: AttributeKind) -> Option<u64> {
        keyword_value(llvm!(LLVMGetCallSiteEnumAttribute(self.call(), FUNCTION_INDEX, kind.0)))
    }
}
