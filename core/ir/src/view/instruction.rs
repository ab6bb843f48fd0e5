//! What an instruction does.

use serde::{Deserialize, Serialize};

use super::{Argument, BlockId, CallingConvention, ConstantId, Effects, TypeId, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operand {
    Value(ValueId),
    Constant(ConstantId),
}

impl Operand {
    pub fn value(self) -> Option<ValueId> {
        match self {
            Self::Value(value) => Some(value),
            Self::Constant(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Opcode {
    Argument(Argument),
    /// Operands: the result, if any.
    Return,
    /// Operands: the condition, if there are two successors.
    Branch,
    /// Operands: the condition. Case `i` leads to successor `i + 1`; one over 64 bits wide reads as 0.
    Switch(Box<[u64]>),
    Unreachable,
    /// `indirectbr`, `resume` and the other terminators of exception handling.
    OtherTerminator,
    /// Operand `i` comes from block `i`.
    Phi(Box<[BlockId]>),
    /// Operands: the condition, the value if true, the value if false.
    Select,
    Binary(BinaryOp),
    /// `fneg`, `fcmp` and floating-point arithmetic.
    Float {
        /// Whether it is `fdiv` or `frem`.
        divides: bool,
        /// Whether it is `fadd` or `fmul`.
        commutes: bool,
    },
    Compare(Predicate),
    Cast(CastOp),
    /// Operands: the base, then the indices. `None` where the offset has no simple form.
    Gep(Option<Box<Gep>>),
    /// Operands: the count of elements.
    Alloca {
        element_size: u64,
        alignment: u32,
    },
    /// Operands: the address.
    Load(Access),
    /// Operands: the value, the address.
    Store(Access),
    /// Operands: the address, the value.
    AtomicRmw(AtomicOp, Access),
    /// Operands: the address, the value expected, the new value.
    CmpXchg(Access),
    Fence,
    /// A `call`, `invoke` or `callbr`. Operands: the arguments, those of bundles, the callee.
    Call(Call),
    /// Operands: the aggregate.
    ExtractValue(Box<[u32]>),
    /// Operands: the aggregate, the element.
    InsertValue(Box<[u32]>),
    /// `extractelement`, `insertelement` or `shufflevector`.
    Vector,
    Freeze,
    VaArg,
    /// Anything else, among it what a later LLVM adds. Assume the worst of it.
    Other,
}

/// A `getelementptr` as arithmetic: the base, plus `offset`, plus each scaled index.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gep {
    pub offset: i64,
    /// The position of a (sign-extended) operand, and the bytes that it counts in.
    pub scaled: Vec<(u32, u64)>,
    pub in_bounds: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub volatile: bool,
    pub atomic: bool,
    /// Lifted for `atomicrmw` and `cmpxchg` only.
    pub hints: AtomicHints,
}

/// The scope and metadata that decide how an atomic is lowered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AtomicHints {
    pub system_scope: bool,
    pub no_fine_grained_memory: bool,
    pub no_remote_memory: bool,
    pub ignore_denormal_mode: bool,
    /// Its `!noalias.addrspace` rules out the private space.
    pub not_private: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub argument_count: u32,
    pub calling_convention: CallingConvention,
    /// The function type that the call assumes.
    pub signature: TypeId,
    pub effects: Effects,
    /// Whether it has operand bundles, such as a convergence token.
    pub has_bundles: bool,
    /// Whether it is marked as leaving its caller's stack alone.
    pub is_tail: bool,
    pub must_tail: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Predicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CastOp {
    Trunc,
    ZExt,
    SExt,
    PtrToInt,
    IntToPtr,
    BitCast,
    AddressSpace,
    /// To, from or between floating-point types.
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AtomicOp {
    Xchg,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
    UIncWrap,
    UDecWrap,
    USubCond,
    USubSat,
    FMaximum,
    FMinimum,
    Other,
}
