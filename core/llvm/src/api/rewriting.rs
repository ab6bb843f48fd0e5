//! What the errata ask of instructions and symbols, and do to them.

use std::ptr::null_mut;

use super::{
    AttributeKind, Block, Builder, Function, Instruction, Module, Symbol, Value, ffi::llvm, opcode,
};

impl<'m> Instruction<'m> {
    /// The name of the intrinsic that it calls, without type suffixes.
    pub fn intrinsic(self) -> Option<&'static str> {
        std::str::from_utf8(self.callee()?.intrinsic()?).ok()
    }

    /// What a call passes.
    pub fn arguments(self) -> impl Iterator<Item = Value<'m>> {
        self.operands().take(self.argument_count() as usize)
    }

    /// A value of `LLVMRealPredicate`.
    pub fn float_predicate(self) -> i32 {
        llvm!(LLVMGetFCmpPredicate(self.checked(&[opcode::FCMP])))
    }

    /// Whether it has the `afn` flag.
    pub fn may_approximate(self) -> bool {
        const APPROXIMATE_FUNCTIONS: u32 = 1 << 6;
        self.has_fast_math_flag(APPROXIMATE_FUNCTIONS)
    }

    /// Whether it has the `nsz` flag.
    pub fn ignores_sign_of_zero(self) -> bool {
        const NO_SIGNED_ZEROS: u32 = 1 << 3;
        self.has_fast_math_flag(NO_SIGNED_ZEROS)
    }

    /// Whether a quotient may be computed with a reciprocal: by `afn`, `arcp` or `!fpmath`.
    pub fn may_use_reciprocal(self, module: &'m Module) -> bool {
        const ALLOW_RECIPROCAL: u32 = 1 << 4;
        self.may_approximate()
            || self.has_fast_math_flag(ALLOW_RECIPROCAL)
            || self.metadata(module, "fpmath").is_some()
    }

    fn has_fast_math_flag(self, flag: u32) -> bool {
        llvm!(LLVMCanValueUseFastMathFlags(self.raw)) != 0
            && llvm!(LLVMGetFastMathFlags(self.raw)) & flag != 0
    }

    pub fn make_volatile(self) {
        let accesses = [opcode::LOAD, opcode::STORE, opcode::ATOMIC_RMW, opcode::CMPXCHG];
        llvm!(LLVMSetVolatile(self.checked(&accesses), 1));
    }

    /// Takes `weak` from a `cmpxchg`.
    pub fn make_strong(self) {
        llvm!(LLVMSetWeak(self.checked(&[opcode::CMPXCHG]), 0));
    }

    /// What a load, a store or an atomic says of its address.
    pub fn access_alignment(self) -> u32 {
        let accesses = [opcode::LOAD, opcode::STORE, opcode::ATOMIC_RMW, opcode::CMPXCHG];
        llvm!(LLVMGetAlignment(self.checked(&accesses)))
    }
}

impl Block<'_> {
    /// Changes only the order of its function's blocks.
    pub fn move_before(self, other: Self) {
        llvm!(LLVMMoveBasicBlockBefore(self.raw, other.raw));
    }
}

impl Function<'_> {
    /// Whether it has a keyword attribute, such as `optnone`.
    pub fn has(self, keyword: &str) -> bool {
        AttributeKind::named(keyword).is_some_and(|kind| self.keyword(kind).is_some())
    }

    pub fn remove_personality(self) {
        llvm!(LLVMSetPersonalityFn(self.raw, null_mut()));
    }
}

impl Symbol<'_> {
    /// Gives it the linkage and visibility of `model`.
    pub fn export_like(self, model: Self) {
        self.set_linkage(model.linkage());
        let visibility = llvm!(LLVMGetVisibility(model.raw));
        llvm!(LLVMSetVisibility(self.raw, visibility));
    }
}

impl<'m> Builder<'m> {
    /// The first case is the default, and its number is not looked at. With no case, control never
    /// gets here.
    pub fn switch(&self, number: Value<'m>, cases: Vec<(u64, Block<'m>)>) {
        let Some(((_, default), others)) = cases.split_first() else {
            llvm!(LLVMBuildUnreachable(self.raw));
            return;
        };
        let switch = llvm!(LLVMBuildSwitch(self.raw, number.raw, default.raw, others.len() as u32));
        for (case, block) in others {
            let case = number.ty().constant(*case);
            llvm!(LLVMAddCase(switch, case.raw, block.raw));
        }
    }
}
