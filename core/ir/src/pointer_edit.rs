//! Edits that move flat pointers into the address spaces that were inferred for them.
//!
//! A flat pointer gets a *twin*: the same address in its own space. Uses then switch to the twin,
//! and the flat arithmetic that nothing needs any more is deleted. An operand that has no twin in
//! the space that is wanted, such as a constant, is cast where it is used.

use serde::{Deserialize, Serialize};

use crate::view::{AddressSpace, FunctionId, ValueId};

/// The edits of one function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PointerEdits {
    pub function: FunctionId,
    /// Each comes after the twins of its operands, unless it is a phi.
    pub twins: Vec<Twin>,
    pub uses: Vec<(ValueId, UseEdit)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Twin {
    pub value: ValueId,
    pub space: AddressSpace,
    pub recipe: Recipe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Recipe {
    /// The pointer that an `addrspacecast`, or an `inttoptr` of a `ptrtoint`, started from.
    Source,
    /// The same `getelementptr`, `phi`, `select` or `llvm.ptrmask`, on the twins of its operands.
    Rebuild {
        /// Whether a cast of the twin has the very bits of the original, and so can replace it.
        exact: bool,
    },
    /// A cast of the value itself, where it is defined.
    Cast,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum UseEdit {
    /// Switches the address of a load, a store or an atomic.
    Address { operand: u32, space: AddressSpace },
    /// Calls the intrinsic again, declared for the new types.
    Intrinsic {
        operands: Vec<(u32, AddressSpace)>,
        overloads: Vec<Overload>,
        /// Another intrinsic to call in its place.
        rename: Option<String>,
    },
    /// Switches both sides of an `icmp`.
    Compare(AddressSpace),
    /// Replaces a cast out of the flat space with the twin of its operand.
    Uncast(AddressSpace),
    /// Replaces `is.shared` or `is.private` with its answer.
    Fold(bool),
    /// Replaces `is.shared` or `is.private` with a test that the twin is not null.
    NotNull(AddressSpace),
    /// Marks an atomic that stays flat with `!noalias.addrspace`.
    NotPrivate,
}

/// A type that is part of an intrinsic's name.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Overload {
    Result,
    Operand(u32),
}
