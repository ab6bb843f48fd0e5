//! Something that an analysis concluded about a function, with the reason.

use serde::{Deserialize, Serialize};

use crate::Location;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fact {
    pub kind: FactKind,
    /// An attribute's name, or a value or block as LLVM prints it.
    pub subject: String,
    /// The chain of causes, nearest first.
    pub causes: Vec<String>,
    pub location: Option<Location>,
    /// For an attribute, the functions that set it.
    pub sources: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FactKind {
    /// Why an attribute has its value, or could not be given.
    Attribute,
    /// Why the branch that ends a block diverges.
    DivergentBranch,
    /// Why a value diverges: only the nearest cause, which has a fact of its own.
    DivergentValue,
    /// Why an access goes through a flat pointer.
    FlatAccess,
}

impl FactKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Attribute => "attribute",
            Self::DivergentBranch => "divergent-branch",
            Self::DivergentValue => "divergent-value",
            Self::FlatAccess => "flat-access",
        }
    }
}
