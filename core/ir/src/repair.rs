//! Edits without which LLVM would compile a function wrongly. They are never optional.

use serde::{Deserialize, Serialize};

use crate::view::{FunctionId, ValueId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    pub function: FunctionId,
    pub instruction: ValueId,
    pub remedy: Remedy,
}

/// To *hide* a value is to pass it through empty assembly with a vector result. LLVM takes that
/// for divergent, and keeps a copy of it for each lane.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy {
    /// Hides an operand, so that the result diverges too.
    HideOperand(u32),
    /// Hides the result where it is computed, from these users, each with its operand.
    HideResult(Vec<(ValueId, u32)>),
    /// Reads these operands of a call, which are uniform, into scalar registers.
    ReadFirstLane(Vec<u32>),
    /// Makes a call once for each value that these operands have in the wave, with the lanes that
    /// have it.
    RepeatForEachValue(Vec<u32>),
}
