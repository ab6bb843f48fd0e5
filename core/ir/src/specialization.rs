//! What a request states about the launches of one kernel.

use serde::{Deserialize, Serialize};

/// The most kernels that a request may name, and the most facts that it may state.
pub const MAX_FACTS: usize = 4096;
/// The most bytes of all its names and values together, and of the type of any one value.
pub const MAX_BYTES: usize = 1 << 20;
/// The deepest nesting of a value's type.
pub const MAX_DEPTH: usize = 64;

/// In a report, kernels and variables go by their symbols and arguments by their indices.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Specialization {
    pub kernel: String,
    pub arguments: Vec<ArgumentFact>,
    pub work_group_size: Option<Extent>,
    pub group_count: Option<Extent>,
    pub variables: Vec<VariableFact>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgumentFact {
    /// An index in decimal, or a name.
    pub argument: String,
    pub value: Option<Constant>,
    pub alignment: Option<u32>,
    pub no_alias: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VariableFact {
    pub variable: String,
    pub value: Constant,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Constant {
    Text(String),
    /// As it lies in memory.
    Data(Vec<u8>),
}

/// A size in x, y and z.
pub type Extent = [u32; 3];
