//! A function as the code generator gets it, with what the analyses found on each line.

use serde::{Deserialize, Serialize};

use crate::{Location, Phrase};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Listing {
    pub arguments: Vec<Line>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Block {
    pub name: String,
    /// Positions in [`Listing::blocks`].
    pub successors: Vec<u32>,
    pub loop_depth: u32,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Line {
    pub text: String,
    pub location: Option<Location>,
    /// Why the value or the branch diverges, nearest cause first. Empty if it does not.
    pub divergence: Vec<Phrase>,
    /// Likewise, why it accesses memory through a flat pointer.
    pub flat: Vec<Phrase>,
}
