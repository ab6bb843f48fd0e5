//! Something that an analysis concluded about a function, with the reason.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Location, Phrase};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fact {
    pub kind: FactKind,
    pub subject: Topic,
    /// The chain of causes, nearest first.
    pub causes: Vec<Phrase>,
    pub location: Option<Location>,
    /// For an attribute, the functions that set it.
    pub sources: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Topic {
    /// An attribute's name, or a value or block as LLVM prints it.
    Name(String),
    /// An instruction, which may have no name.
    Access(Phrase),
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Access(access) => access.fmt(f),
        }
    }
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
